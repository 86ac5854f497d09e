"""A stored fit is a working fit, and brings nothing with it but its model."""

import json
import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom

import lacewing as lw
from lacewing.structure import Passes

pytestmark = pytest.mark.filterwarnings("ignore::lacewing.ConvergenceWarning")

EXAMPLES = Path(__file__).parents[2] / "examples"
FIRST_FORMAT = Path(__file__).parent / "format_1"  # written by the release that had that format
SECOND_FORMAT = Path(__file__).parent / "format_2"
QUICK = {"chains": 2, "draws": 80, "seed": 3, "progress": False}


@pytest.fixture(scope="module")
def hospitals():
    return lw.load(EXAMPLES / "hospitals.bug", EXAMPLES / "hospitals.csv")


def reopened(fit, folder):
    return lw.open(fit.save(folder))


def edit_record(path, change):
    with h5py.File(path, "r+") as file:
        record = json.loads(file["workings/record"][:].tobytes())
        change(record)
        file["workings/record"][:] = np.frombuffer(
            json.dumps(record).ljust(len(file["workings/record"])).encode(), np.int8
        )


def test_nodes_that_were_not_stored_come_back_bit_for_bit(hospitals, tmp_path):
    fit = hospitals.sample(monitor="mu", **QUICK)
    for copy in (
        reopened(fit, tmp_path),
        lw.open(tmp_path / "fit.nc"),
        pickle.loads(pickle.dumps(fit)),
    ):
        assert (copy.keys(), copy.seed, copy.notes) == (["mu"], 3, fit.notes)
        assert copy.summary().equals(fit.summary())
        for name in ("mu", "theta", "r.pred", "deviance"):
            np.testing.assert_array_equal(copy[name], fit[name])


def test_text_labels_settings_and_dialect_survive_but_unused_columns_are_not_stored(tmp_path):
    program = """model {
      for (j in 1:2) { b[j] ~ dnorm(0, 1) }
      for (i in 1:3) { y[i] ~ dnorm(b[g[i]], 1) }
      for (k in 1:2) { c[k] <- trunc(-1.5) * b[k] }
    }"""
    data = {"site": ["Ayr", "Wíck", "Ayr"], "x": [1, 2, 3], "patient": ["Kowalczyk", "b", "c"]}
    settings, labels = ["g=index(site)", "y=x/2"], {"c": [["one", "two"]]}
    model = lw.Model(program, data, set=settings, dialect="bugs", labels=labels)
    fit = reopened(model.sample(**QUICK), tmp_path)
    assert b"Kowalczyk" not in (tmp_path / "fit.nc").read_bytes()

    again = fit.model.with_data({"site": ["Perth", "Oban", "Oban"], "x": [0, 0, 1]}).sample(**QUICK)
    assert list(again.summary().index) == ["b[Oban]", "b[Perth]", "c[one]", "c[two]"]
    np.testing.assert_array_equal(again["c"], -2 * again["b"])
    for same in (fit.model, pickle.loads(pickle.dumps(model))):
        assert same.sample(**QUICK).summary().equals(fit.summary())


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"mue": [["a"]]}, "Did you mean mu"),
        ({"theta": [["a", "b"]]}, "needs 12 different names"),
        ({"mu": [["a"]]}, "0 axes"),
    ],
)
def test_labels_that_do_not_fit_are_refused(hospitals, labels, message):
    with pytest.raises(lw.ModelError, match=message):
        hospitals.with_data(EXAMPLES / "hospitals.csv", labels=labels)


def test_a_large_array_of_which_only_the_unknowns_were_stored(tmp_path):
    y = np.append(np.zeros(1500), np.nan)
    program = "model { m ~ dnorm(0, 1)  for (i in 1:N) { y[i] ~ dnorm(m, 1) }  z ~ dnorm(y[N], 1) }"
    fit = reopened(lw.Model(program, {"y": y, "z": 2}).sample(**QUICK), tmp_path)
    stored = fit.posterior.variables["y"]
    assert (stored.shape, fit["y"].shape) == ((2, 80, 1), (2, 80, 1501))
    np.testing.assert_array_equal(fit["y"][:, :, -1:], stored)


def test_a_stored_program_has_its_includes_and_reads_no_file(tmp_path):
    (tmp_path / "prior.stan").write_text("x ~ normal(5, 1);")
    (tmp_path / "main.stan").write_text("parameters { real x; } model {\n#include prior.stan\n}")
    fit = lw.load(tmp_path / "main.stan").sample(out=tmp_path / "fit", **QUICK)
    (tmp_path / "prior.stan").write_text("x ~ normal(-5, 1);")
    np.testing.assert_array_equal(lw.open(tmp_path / "fit").model.sample(**QUICK)["x"], fit["x"])

    edit_record(tmp_path / "fit/fit.nc", lambda r: r["program"]["source"]["included"].clear())
    with pytest.raises(lw.ModelError, match="reads no files"):
        lw.open(tmp_path / "fit").model.sample(**QUICK)


def test_a_member_that_stands_for_another_file_is_not_followed(hospitals, tmp_path):
    fit = hospitals.sample(out=tmp_path / "a", **QUICK)
    with h5py.File(fit.save(tmp_path / "b") / "fit.nc", "r+") as file:
        del file["constant_data"]
        file["constant_data"] = h5py.ExternalLink(tmp_path / "a/fit.nc", "constant_data")
    with pytest.raises(lw.ModelError, match="damaged"):
        lw.open(tmp_path / "b")


def test_coordinates_laid_out_otherwise_are_not_believed(hospitals, tmp_path):
    fit = hospitals.sample(monitor="mu", out=tmp_path, **QUICK)
    with h5py.File(tmp_path / "fit.nc", "r+") as file:
        file["workings/positions"][:] = file["workings/positions"][:][:, :, ::-1]
    copy = lw.open(tmp_path)
    np.testing.assert_allclose(copy["theta"], expit(fit["eta"]), rtol=1e-9)
    np.testing.assert_array_equal(copy.extend(draws=100, progress=False)["eta"][:, :80], fit["eta"])


def test_draws_that_were_rounded_on_to_a_bound_are_recovered(tmp_path):
    program = "model { p ~ dbeta(0.01, 0.01)  r ~ dbin(p, 3)  q <- 1 - p }"
    fit = lw.Model(program, {"r": 3}).sample(monitor="p", out=tmp_path, **QUICK)
    assert (fit["p"] == 1).any()
    with h5py.File(tmp_path / "fit.nc", "r+") as file:
        del file["workings"]
    np.testing.assert_allclose(lw.open(tmp_path)["q"], fit["q"], atol=1e-12)


def test_format_1_with_effects():
    fit = lw.open(FIRST_FORMAT / "hospitals.nc")
    np.testing.assert_allclose(fit["theta"], expit(fit["eta"]), rtol=1e-9)
    r = np.loadtxt(EXAMPLES / "hospitals.csv", delimiter=",", skiprows=1)[:, 0]
    np.testing.assert_array_equal(fit["mid.p"], (fit["r.pred"] > r) + (fit["r.pred"] == r) / 2)


def test_format_1_with_summed_out_states_labels_and_a_data_block():
    fit = lw.open(FIRST_FORMAT / "herds.nc")
    expected = np.where(fit["infected"], fit["sensitivity"][:, :, None], 0.02)
    np.testing.assert_allclose(fit["chance"], expected, rtol=1e-9)
    assert fit.extend(draws=70, progress=False).summary().index[0] == "prevalence[east]"


def test_states_that_are_not_drawn_back_as_stored_are_held_as_stored(tmp_path):
    (path := tmp_path / "fit.nc").write_bytes((FIRST_FORMAT / "herds.nc").read_bytes())
    with h5py.File(path, "r+") as file:
        file.attrs["seed"] = 8
    fit = lw.open(path)
    np.testing.assert_array_equal(fit["chance"] > 0.02, fit["infected"] == 1)


def test_format_1_with_an_array_that_the_data_block_only_completes(tmp_path):
    program = """data { y[2] <- 2 * y[1] }
    model { m ~ dnorm(0, 1)  for (i in 1:2) { y[i] ~ dnorm(m, 1)  r[i] <- y[i] - m } }"""
    fit = lw.Model(program, {"y": [1, np.nan]}).sample(monitor="m", out=tmp_path, **QUICK)
    with h5py.File(tmp_path / "fit.nc", "r+") as file:
        del file["workings"]
    np.testing.assert_allclose(lw.open(tmp_path)["r"], [1, 2] - fit["m"][:, :, None])


def test_format_1_with_indicators_that_were_summed_out(tmp_path):
    program = "model { g ~ dbern(0.5)  b ~ dnorm(0, 1)  y ~ dnorm(g * b, 1)  twice <- 2 * b }"
    passes = Passes(standardising=False)
    model = lw.Model(program, {"y": 1})
    fit = model.sample(monitor="b", out=tmp_path, passes=passes, **QUICK)
    with h5py.File(tmp_path / "fit.nc", "r+") as file:
        del file["workings"]
    np.testing.assert_allclose(lw.open(tmp_path)["twice"], 2 * fit["b"])


def test_format_1_in_stan_extends_to_the_same_posterior(tmp_path):
    fit = lw.open(FIRST_FORMAT / "stan.nc")
    np.testing.assert_allclose(fit["odds"], np.exp(fit["mu"]), rtol=1e-9)
    longer = reopened(fit.extend(ess=1500, progress=False), tmp_path)
    assert longer.converged
    np.testing.assert_array_equal(longer["share"][:, :60], fit["share"])
    np.testing.assert_allclose(longer["theta"], expit(longer["eta"]), rtol=1e-9)
    np.testing.assert_allclose(longer["share"].mean((0, 1)), np.array([2, 3, 4]) / 9, atol=0.015)


def second_format(name):
    """All are of the example's hospitals."""
    deaths, operations = np.loadtxt(EXAMPLES / "hospitals.csv", delimiter=",", skiprows=1).T
    return lw.open(SECOND_FORMAT / name), deaths, operations


def test_format_2_with_discrete_states_labels_and_derived_data():
    fit, deaths, operations = second_format("states.nc")
    assert (fit.keys(), fit.seed, fit["high"].shape) == (["rate", "high"], 5, (2, 40, 12))
    assert list(fit.summary().index[:3]) == ["rate[usual]", "rate[élevé]", "high[1]"]
    theta = np.take_along_axis(fit["rate"], fit["high"].astype(int), axis=2)
    np.testing.assert_allclose(fit["theta"], theta, rtol=1e-9)
    np.testing.assert_allclose(lw.log_likelihood(fit), binom.logpmf(deaths, operations, theta))
    longer = fit.extend(draws=50, progress=False)
    np.testing.assert_array_equal(longer["high"][:, :40], fit["high"])


def test_format_2_in_stan_with_an_include():
    fit, deaths, operations = second_format("stan.nc")
    theta = expit(fit["mu"][..., None] + fit["sigma"][..., None] * fit["z"])
    np.testing.assert_allclose(fit["theta"], theta, rtol=1e-9)
    np.testing.assert_allclose(lw.log_likelihood(fit), binom.logpmf(deaths, operations, theta))
    longer = fit.extend(ess=400, progress=False)
    assert longer.summary()["ess_bulk"].min() >= 400 > fit.summary()["ess_bulk"].min()
    np.testing.assert_array_equal(longer["z"][:, :40], fit["z"])


def test_format_2_shared_without_its_data():
    shared, whole = (second_format(name)[0] for name in ("shareable.nc", "stan.nc"))
    assert not shared.has_model and not shared.converged
    assert shared.summary().equals(whole.summary().loc[["mu", "sigma"]])
    with pytest.raises(lw.ModelError, match="without its data"):
        lw.loo(shared)


@pytest.mark.parametrize(
    "change", [lambda r: r["program"].pop("data"), lambda r: r.update(passes=3)]
)
def test_damage_is_explained_and_the_draws_are_still_there(hospitals, tmp_path, change):
    fit = hospitals.sample(monitor="mu", out=tmp_path, **QUICK)
    edit_record(tmp_path / "fit.nc", change)
    np.testing.assert_array_equal(lw.open(tmp_path)["mu"], fit["mu"])
    with pytest.raises(lw.ModelError, match="damaged"):
        lw.open(tmp_path)["theta"]
