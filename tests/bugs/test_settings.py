"""Data that are derived before the program runs: `--set`, sizes and labels."""

import numpy as np
import pytest

import lacewing as lw
from lacewing.bugs.preparation import apply_setting
from lacewing.data import read_data

NA = np.nan
COLUMNS = {
    "dose": [1, 4, NA, 0],
    "ward": ["north", "east", "", "north"],
    "code": [20, 0, 20, NA],
    "row": [2, NA, 1, 2],
}
GROUPED = """model {
  for (i in 1:N) { y[i] ~ dnorm(effect[group[i]], 1) }
  for (j in 1:J) { effect[j] ~ dnorm(0, 1) }
}"""


def after(*settings):
    data = read_data(COLUMNS)
    for setting in settings:
        data = apply_setting(data, setting)
    return data


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("2^3 - 1", 7),
        ("sqrt(dose) + 1", [2, 3, NA, 1]),
        ("dose > 0", [1, 1, NA, 0]),
        ("ifelse(dose > 0, log(dose), 0)", [0, np.log(4), NA, 0]),
        ("length(dose)", 4),
        ("dose[1:2]", [1, 4]),
        ("c(1, 2)", [1, 2]),
        ("dose[row]", [4, NA, 1, 4]),
        ("index(ward)", [2, 1, NA, 2]),
        ("index(ward) == 2", [1, 0, NA, 1]),
        ("index(code)", [2, 1, 2, NA]),
    ],
)
def test_value(expression, expected):
    np.testing.assert_allclose(after(f"new={expression}").arrays["new"], expected)


def test_settings_build_on_each_other_and_may_replace_a_column():
    data = after("k = 3", "dose = k * dose", "ward=index(ward)")
    np.testing.assert_array_equal(data.arrays["dose"], [3, 12, NA, 0])
    assert data.labels["ward"] == ["east", "north"]
    assert "ward" not in data.text


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("dose", "NAME=EXPRESSION"),
        ("x=", "Expected"),
        ("x=dos + 1", r"dos is not in the data[\s\S]*Did you mean dose"),
        ("x=ward + 1", r'"north"[\s\S]*index\(ward\)'),
        ("x=index(dose + 1)", "name of one column"),
        ("x=index(wards)", "Did you mean ward"),
        ("x=log(dose)", r"x\[4\] is minus infinity, where dose\[4\] is 0"),
        ("x=sqrt(dose - 2)", r"x\[1\] is not a number, where dose\[1\] is 1"),
        ("x=dose - mean(dose)", r"dose\[3\] is missing"),
        ("x=dose[9]", r"dose\[9\]"),
        ("x=dose + c(1, 2)", "a vector of 4 with a vector of 2"),
    ],
)
def test_mistake(setting, message):
    with pytest.raises(lw.ModelError, match=message):
        after(setting)


def test_sizes_and_labels_come_from_columns(tmp_path):
    (path := tmp_path / "wards.csv").write_text("y,ward\n3,north\n-2,east\n6,north\nNA,west\n")
    model = lw.Model(GROUPED, path, set="group=index(ward)")
    assert model.notes == [
        "N is not in the data, so it is 4, the length of y.",
        "J is not in the data, so it is 3, the largest value of group.",
    ]
    fit = model.sample(chains=2, draws=1000, seed=1, progress=False)
    np.testing.assert_allclose(fit["effect"].mean(axis=(0, 1)), [-1, 3, 0], atol=0.15)
    assert "north" in fit.summary().to_string()


def test_columns_of_different_lengths_give_no_size():
    with pytest.raises(lw.ModelError, match=r"line 2: N .* y has 3, group has 2"):
        lw.Model(GROUPED, {"y": [1, 2, 3], "group": [1, 2]})
