import subprocess
import sys
from dataclasses import asdict

import h5py
import numpy as np
import pytest
import xarray as xr
from arviz_stats.base import array_stats
from posterior.simulated import autoregressive, posterior_of

from lacewing.errors import ModelError
from lacewing.posterior import Provenance, assess, read_fit, to_datatree, write_fit


@pytest.fixture
def posterior():
    shapes = {"tau.y": (), "b": (2, 3), "chain": (), "chain_": (), "draw": (2,), "b_dim_0": (4,)}
    variables = {
        name: autoregressive(shape=(2, 60, *shape), seed=seed)
        for seed, (name, shape) in enumerate(shapes.items())
    }
    variables["b"][:, :, 1, 0] = np.nan
    data = {"N": np.array(3.0), "y": np.array([[1, np.nan]]), "mg/l": np.ones(2), "no": np.ones(0)}
    return posterior_of(
        variables,
        derived=["draw"],
        hidden=["chain_"],
        defined={name: ~np.isnan(draws[0, 0]) for name, draws in variables.items()},
        labels={"b": [["Glasgow", "Tromsø"], None]},
        stats={"diverging": np.arange(120).reshape(2, 60) % 3},
        thin=2,
        provenance=Provenance(
            "model { } # é" * 9000, "bugs", "", data, 2**100, {"ess": 400}, "1.2"
        ),
    )


def test_a_fit_is_restored_whole(posterior, tmp_path):
    write_fit(posterior, None, tmp_path / "fit.nc")
    restored = read_fit(tmp_path / "fit.nc")
    np.testing.assert_equal(asdict(restored), asdict(posterior))
    assert list(restored.variables) == list(posterior.variables)


def test_xarray_and_arviz_read_the_file(posterior, tmp_path):
    verdict = assess(posterior, 400)
    write_fit(posterior, verdict, tmp_path / "fit.nc")
    with xr.open_datatree(tmp_path / "fit.nc") as tree:
        xr.testing.assert_identical(tree, to_datatree(posterior, verdict))
        assert (tree.attrs["format_version"], tree.attrs["converged"]) == (2, 0)
        assert tree.attrs["verdict"] == verdict.explain()
        assert tree["sample_stats"]["diverging"].dtype == bool
        element = tree["posterior"]["b"].sel(b_dim_0_="Tromsø", b_dim_1=3)
        np.testing.assert_array_equal(element, posterior.variables["b"][:, :, 1, 2])
        ess = array_stats.ess(tree["posterior"]["tau.y"].to_numpy())
        assert float(ess) == pytest.approx(verdict.summary.row("tau.y")["ess_bulk"])


def test_a_fit_saved_again_by_xarray_is_still_read(posterior, tmp_path):
    to_datatree(posterior).to_netcdf(tmp_path / "copy.nc", engine="h5netcdf")
    np.testing.assert_equal(read_fit(tmp_path / "copy.nc").variables, posterior.variables)


def test_a_failed_write_leaves_the_earlier_file(posterior, tmp_path):
    write_fit(posterior, None, tmp_path / "fit.nc")
    posterior.stats["unstorable"] = np.zeros((2, 60), "datetime64[s]")
    with pytest.raises(TypeError):
        write_fit(posterior, None, tmp_path / "fit.nc")
    assert [path.name for path in tmp_path.iterdir()] == ["fit.nc"]
    assert "unstorable" not in read_fit(tmp_path / "fit.nc").stats


def test_a_newer_format_is_refused(posterior, tmp_path):
    write_fit(posterior, None, tmp_path / "fit.nc")
    with h5py.File(tmp_path / "fit.nc", "r+") as file:
        file.attrs["format_version"] = 3
    with pytest.raises(ModelError, match="format version 3"):
        read_fit(tmp_path / "fit.nc")


def test_foreign_damaged_and_missing_files_are_refused(posterior, tmp_path):
    xr.Dataset({"x": 1}).to_netcdf(tmp_path / "foreign.nc", engine="h5netcdf")
    (tmp_path / "text.nc").write_text("name,mean")
    write_fit(posterior, None, tmp_path / "cut.nc")
    (tmp_path / "cut.nc").write_bytes((tmp_path / "cut.nc").read_bytes()[:5000])
    for name in ("foreign.nc", "text.nc", "cut.nc"):
        with pytest.raises(ModelError, match="not a Lacewing fit"):
            read_fit(tmp_path / name)
    with pytest.raises(ModelError, match="no such file"):
        read_fit(tmp_path / "absent.nc")


def test_judging_and_writing_import_nothing_slow(tmp_path):
    script = """
import sys, numpy as np
from lacewing.posterior import Posterior, assess, write_fit
posterior = Posterior({"x": np.random.default_rng(0).random((4, 100))}, monitored=["x"])
verdict = assess(posterior, 400)
verdict.summary.write_csv("summary.csv")
write_fit(posterior, verdict, "fit.nc")
assert not {"numba", "pandas", "scipy", "xarray"} & sys.modules.keys()
"""
    assess(posterior_of({"x": autoregressive()}))  # the first use ever does need Numba
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_damage_anywhere_is_noticed_and_an_edit_is_not_damage(posterior, tmp_path):
    write_fit(posterior, None, path := tmp_path / "fit.nc")
    whole = path.read_bytes()
    for at in range(0, len(whole) - 30, len(whole) // 60):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        with pytest.raises(ModelError, match="damaged"):
            read_fit(path)
    path.write_bytes(whole)
    with h5py.File(path, "r+") as file:
        file.attrs["thin"] = 7
    assert read_fit(path).thin == 7
