"""Starting values. The modes here are too far apart to cross, so each shows where a chain began."""

import numpy as np
import pytest
from posteriors import assert_mean

import lacewing as lw


@pytest.fixture(scope="module")
def model():
    """Each x[i] is near 10 or -10, and s is gamma(3, 2)."""
    program = """model {
        for (i in 1:2) { x[i] ~ dnorm(0, 0.01)
                         y[i] ~ dnorm(x[i] * x[i], 1) }
        s ~ dexp(1)
        k ~ dpois(s)
    }"""
    return lw.Model(program, {"y": [100, 100], "k": 2})


def sides(fit):
    return np.sign(fit["x"].mean(axis=1)).tolist()


def test_each_starts_one_chain_and_further_chains_start_nearby(model, tmp_path):
    (tmp_path / "inits.txt").write_text("list(x = c(-10, 10), s = 1)")
    fit = model.sample(draws=100, seed=1, inits=[{"x": [10, -10], "s": 2}, tmp_path / "inits.txt"])
    assert sides(fit) == [[1, -1], [-1, 1]] * 2


def test_more_inits_than_chains_add_chains(model):
    fit = model.sample(chains=2, draws=100, seed=1, inits=[{"x": [10, 10]}] * 3)
    assert sides(fit) == [[1, 1]] * 3


@pytest.mark.parametrize("x", [[-10, None], [-10]])
def test_they_may_be_partial(model, x):
    fit = model.sample(draws=500, seed=1, inits={"x": x})
    assert [first for first, _ in sides(fit)] == [-1] * 4
    assert_mean(fit["s"], 1.5)


def test_an_extra_name_is_reported(model):
    fit = model.sample(draws=100, seed=1, inits=[{"x": [10, 10], "S": 1}])
    assert "the model has no S to start. Did you mean s?" in " ".join(fit.notes)
    assert sides(fit) == [[1, 1]] * 4


def test_a_value_out_of_range_is_replaced_and_the_rest_kept(model):
    fit = model.sample(draws=500, seed=1, inits=[{"s": -1, "x": [-10, 10]}])
    assert sides(fit) == [[-1, 1]] * 4
    assert_mean(fit["s"], 1.5)
    assert "In chain 1, the starting value s = -1 is not inside the range" in fit.notes[0]


@pytest.mark.parametrize("progress", [True, False])
def test_notes_are_printed_with_progress(model, capsys, progress):
    model.sample(draws=100, seed=1, inits={"s": -1}, progress=progress)
    assert capsys.readouterr().err.count("s = -1") == progress


def test_possible_values_get_no_note(model):
    assert not model.sample(draws=100, seed=1, inits={"s": 1e-3, "x": [10, None]}).notes


def test_a_start_that_the_data_rule_out_is_replaced_and_reported():
    model = lw.Model("model { p ~ dnorm(0.5, 1000)\n r ~ dbin(p, 2) }", {"r": 1})
    fit = model.sample(seed=1, inits=[{"p": 2}])
    assert "starting values of chain 1 have no density" in " ".join(fit.notes)
    assert_mean(fit["p"], 0.5)


@pytest.mark.parametrize(
    ("inits", "said"),
    [
        ({"x": [1, 2, 3]}, "x has size 3 here, but 2 in the model"),
        ({"s": [1, 2]}, "s has size 2 here, but 1 in the model"),
        ({"s": "one"}, "one"),
    ],
)
def test_the_wrong_size_or_kind_is_refused(model, inits, said):
    with pytest.raises(lw.ModelError, match=said):
        model.sample(inits=[inits])


def test_a_search_for_modes_goes_on_where_only_the_given_starts_are_possible():
    program = """
        parameters { real x; }
        model {
          if (x < 40) reject("too low");
          target += log_mix(0.5, normal_lpdf(x | 49, 1), normal_lpdf(x | 51, 1));
        }
    """
    fit = lw.Model(program).sample(inits={"x": 50}, seed=1, progress=False)
    assert fit["x"].mean() == pytest.approx(50, abs=0.2)
