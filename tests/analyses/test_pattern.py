"""What `@analysis` and the registry give every analysis."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Unpack

import pandas as pd
import pytest

import lacewing as lw
from lacewing.analyses.definition import analysis
from lacewing.analyses.fields import Choice, Columns, Flag, TableFile
from lacewing.analyses.options import Sampling, TableInput
from lacewing.analyses.priors import chosen_priors, parse_prior
from lacewing.analyses.programs import Specification
from lacewing.analyses.registry import ANALYSES, function_of
from lacewing.analyses.result import Result
from lacewing.analyses.signature import parameters
from lacewing.cli import analysis as command_module
from lacewing.data import read_table


@analysis
def rates(
    table: Annotated[TableInput, TableFile("counts")],
    *,
    columns: Annotated[Sequence[str], Columns("which to add up")],
    unit: Annotated[Literal["day", "leap-year"], Choice("of time", ("day", "leap-year"))] = "day",
    ordered: Annotated[bool, Flag("sort them")] = True,
    **options: Unpack[Sampling],
) -> Result:
    totals = [read_table(table).counts(name).sum() for name in columns]
    prior = chosen_priors({"rate": parse_prior("gamma(1, 1)")}, options.get("prior", {}))["rate"]
    program = f"model {{ for (k in 1:K) {{ rate[k] ~ {prior.bugs}  y[k] ~ dpois(rate[k]) }} }}"
    specification = Specification(
        program, {"y": totals, "K": len(totals)}, labels={"rate": [list(columns)]}
    )
    return Result(
        "Rates",
        [f"Per {unit}, {'ordered' if ordered else 'as given'}."],
        {"counts": pd.DataFrame({"column": columns, "total": totals})},
        fit=specification.fit(options),
        specification=specification,
    )


@pytest.fixture
def rates_command(command, monkeypatch):
    monkeypatch.setitem(ANALYSES, "rates", ANALYSES["cluster"])
    monkeypatch.setattr(command_module, "function_of", lambda name: rates)
    Path("it's data.csv").write_text("a,b\n1,5\n2,14\n")
    return lambda line: command(f'rates "it\'s data.csv" {line}')


def test_the_recorded_command_repeats_a_call(rates_command, command):
    result = rates(
        "it's data.csv", columns="b, a", unit="Leap year", ordered=False, prior="rate=gamma(2,1)"
    )
    assert result.summary()["mean"].to_dict() == pytest.approx(
        {"rate[b]": 10.5, "rate[a]": 2.5}, rel=0.05
    )
    status, out, _ = command(shlex.join(shlex.split(result.command)[1:]))
    assert (status, out.splitlines()[-1]) == (0, "Per leap-year, as given.")
    saved = pd.read_csv("it's data-rates/summary.csv")
    assert list(saved["mean"]) == pytest.approx(list(result.summary()["mean"]), rel=1e-5)


def test_a_name_may_hold_a_comma():
    result = rates({"stool, direct": [1], "b": [2]}, columns=["stool, direct", "b"])
    words = shlex.split(result.command)
    assert Columns("").clean(words[words.index("--columns") + 1]) == ("stool, direct", "b")


def test_nothing_is_overwritten_unasked_and_an_input_never(rates_command, command):
    Path("counts.csv").write_text("a\n3\n")
    assert command("rates counts.csv --columns a --out .").status == 0
    assert command("rates counts.csv --columns a --out .").status == 2
    status, _, err = command("rates counts.csv --columns a --out . --overwrite")
    assert (status, Path("counts.csv").read_text()) == (0, "a\n3\n")
    assert "the result is counts-2.csv" in err


def test_overwriting_leaves_no_table_of_the_earlier_result(rates_command):
    assert rates_command("--columns a --out out").status == 0
    Path("out/mine.csv").write_text("a\n3\n")
    lw.cluster(observed=3, expected=1, out="out", overwrite=True)
    tables = {path.stem for path in Path("out").glob("*.csv")}
    assert tables == {"mine", "summary", "priors", "comparisons"}


def test_the_shown_model_runs(rates_command, command):
    status, out, _ = rates_command("--columns a --show-model --out shown")
    assert (status, out) == (0, Path("shown/model.bug").read_text() + "\n")
    assert command("run shown/model.bug shown/data.json --out fit --seed 1").status == 0
    assert lw.open("fit")["rate"].mean() == pytest.approx(2, rel=0.05)


def test_a_stopped_analysis_carries_on(rates_command, command):
    def stop(stage, done, total):
        if stage == "Sampling":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stopped:
        rates("it's data.csv", columns="a,b", seed=3, out="stopped", progress=stop)
    status, _, err = rates_command("--columns b,a --out stopped --resume")
    assert (status, "another model, or of other data" in err) == (2, True)
    assert command(stopped.value.__notes__[0].removeprefix("To carry on: lacewing ")).status == 0
    assert rates_command("--columns a,b --seed 3 --out whole").status == 0
    assert Path("stopped/summary.csv").read_text() == Path("whole/summary.csv").read_text()
    assert {p.name for p in Path("stopped").iterdir()} == {p.name for p in Path("whole").iterdir()}


def test_an_unconverged_fit_is_not_trusted(rates_command):
    status, _, err = rates_command("--columns a --draws 20 --seed 1")
    assert status == 3
    assert "rate[a]" in err
    with pytest.warns(lw.ConvergenceWarning):
        assert not rates("it's data.csv", columns=["a"], draws=20, seed=1).trusted


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--columns a,a", "--columns: a is named twice"),
        ("--columns a --unit week", '"week" is not one of day and leap-year'),
        ("--columns a --chains 0", "--chains: this must be at least 1"),
        ("--columns c", "it's data.csv"),
    ],
)
def test_bad_input_leaves_no_folder(rates_command, line, message):
    status, _, err = rates_command(line)
    assert status == 2
    assert message in err
    assert len(list(Path().iterdir())) == 1


@pytest.mark.parametrize("name", ANALYSES)
def test_each_analysis_has_its_views(name, command):
    function = function_of(name)
    assert function is getattr(lw, name.replace("-", "_"))
    status, out, _ = command(f"{name} --help")
    assert status == 0
    assert all(each.flag in out for each in parameters(function) if not each.is_python_only)
