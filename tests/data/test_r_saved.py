"""Files that R itself saved."""

import shutil
import subprocess

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from lacewing.data import number_levels, read_data, read_table
from lacewing.errors import ModelError

SCRIPT = r"""
d <- data.frame(
  id = c("007", "010", NA), code = as.character(c(100000L, NA, 3L)), n = c(1L, NA, 3L), k = 1:3,
  ill = c(TRUE, NA, FALSE), country = c("NA", "ZA", "ZA"),
  arm = factor(c("low", "high", NA), levels = c("none", "low", "high")),
  dose = factor(c(20, 10, 20)), day = as.Date("2024-03-01") + 0:2,
  moment = as.POSIXct("2024-03-01", tz = "Asia/Tokyo") + c(0, 60, NA),
  z = scale(c(1, 2, 3)), row.names = iconv(c("M\u00fcnster", "b", "c"), "UTF-8", "latin1")
)
saveRDS(d, "frame.rds")
saveRDS(d, "v2.rds", version = 2, compress = "xz")
saveRDS(d, "ascii.rds", ascii = TRUE)
saveRDS(d, "plain.rds", compress = FALSE)
save(d, file = "frame.RData", compress = "bzip2")
N <- 2; Y <- matrix(c(1, 2, 3, 4, NA, 6), 2); A <- array(1:24, 2:4)
saveRDS(list(N = N, Y = Y, A = A), "list.rds")
set.seed(1); f <- function() file.create("ran")
save(N, Y, A, f, .Random.seed, file = "workspace.RData")
e <- data.frame(x = 1:2)
save(d, e, file = "two.RData")
saveRDS(list(list(mu = 1, .RNG.name = "base::Super-Duper"), list(mu = 2)), "inits.rds")
saveRDS(cbind(a = 1:2, b = 3:4), "matrix.rds")
saveRDS(1:3, "bare.rds")
saveRDS(list(x = 1:2000000000), "long.rds")
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    folder = tmp_path_factory.mktemp("r")
    (folder / "save.R").write_text(SCRIPT)
    subprocess.run(["Rscript", "save.R"], cwd=folder, check=True, timeout=120)
    return folder


@pytest.mark.parametrize(
    "name", ["frame.rds", "v2.rds", "ascii.rds", "plain.rds", "frame.RData", "two.RData#d"]
)
def test_a_data_frame(saved, name):
    table = read_table(saved / name)
    labels = {name: table.labels(name, missing=True).tolist() for name in table.names}
    assert labels["id"] == ["007", "010", ""]
    assert labels["code"][1:] == ["", "3"]
    assert labels["country"] == ["NA", "ZA", "ZA"]
    assert labels["day"] == ["2024-03-01", "2024-03-02", "2024-03-03"]
    assert labels["moment"] == ["2024-03-01", "2024-03-01 00:01:00", ""]
    assert table.labels("row.names").tolist() == ["Münster", "b", "c"]
    assert_array_equal(table.counts("n", missing=True), [1, nan, 3])
    assert_array_equal(table.flags("ill", missing=True), [1, nan, 0])
    assert table.numbers("z").tolist() == [-1, 0, 1]
    assert table.numbers("dose").tolist() == [20, 10, 20]
    assert table.take([0, 1]).levels("arm")[1] == ["low", "high"]


def test_a_program_gets_the_codes_of_a_factor(saved):
    data = read_data(saved / "frame.rds")
    assert_array_equal(data.arrays["arm"], [2, 3, nan])
    assert number_levels(data, "arm")[1] == ["low", "high"]


@pytest.mark.parametrize("name", ["list.rds", "workspace.RData"])
def test_arrays_fill_column_by_column(saved, monkeypatch, name):
    monkeypatch.chdir(saved)
    arrays = read_data(name).arrays
    assert set(arrays) == {"N", "Y", "A"}
    assert arrays["N"].shape == ()
    assert_array_equal(arrays["Y"], [[1, 3, nan], [2, 4, 6]])
    assert_array_equal(
        arrays["A"], np.fromfunction(lambda i, j, k: 1 + i + 2 * j + 6 * k, (2, 3, 4))
    )
    assert not (saved / "ran").exists()


def test_one_chain_of_a_list_of_inits(saved):
    assert [read_data(saved / f"inits.rds#{k}").arrays for k in (1, 2)] == [{"mu": 1}, {"mu": 2}]


def test_a_matrix_with_headings_is_a_table(saved):
    assert read_table(saved / "matrix.rds").numbers("b").tolist() == [3, 4]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("two.RData", "2 objects to choose from: d and e"),
        ("inits.rds", "inits.rds#1"),
        ("bare.rds", "no name"),
        ("long.rds", "the limit is 50,000,000"),
    ],
)
def test_refusals(saved, name, words):
    with pytest.raises(ModelError, match=words):
        read_table(saved / name)
