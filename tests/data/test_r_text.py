"""R dumps, BUGS lists and rectangular text."""

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_array_equal

from lacewing.data import number_levels

BY_ROW, BY_COLUMN = [[1, 2, 3], [4, 5, 6]], [[1, 3, 5], [2, 4, 6]]


@pytest.mark.parametrize(
    ("text", "expected", "dialect"),
    [
        ("x <- 3", 3, "jags"),
        ('"x" <-\nc(1L, NA, NA_real_, -Inf, TRUE, -.5e1)', [1, nan, nan, -inf, 1, -5], "jags"),
        ("`x` = as.integer(c(a = 1.9, b = 2));", [1, 2], "jags"),
        ("x <- c(-1:1, 3:2, rep(7, 2))", [-1, 0, 1, 3, 2, 7, 7], "jags"),
        ("x <- c(rep(1:2, each = 2), rep(3:4, c(1, 2)))", [1, 1, 2, 2, 3, 4, 4], "jags"),
        ("x <- seq(0, 1, by = 0.5)", [0, 0.5, 1], "jags"),
        ("x <- integer(0)", [], "jags"),
        ("y <- 4:6\nx <- length(y)", 3, "jags"),
        ("x <- structure(c(1,2,3,4,5,6), .Dim = c(2, 3))", BY_COLUMN, "jags"),
        ("x <- structure(.Data = 1:6, .Dim = c(2, 3))", BY_COLUMN, "jags"),
        ('x <- structure(1:6, dim = 2:3, dimnames = list(c("a", "b"), NULL))', BY_COLUMN, "jags"),
        ("x <- matrix(1:6, 2)", BY_COLUMN, "jags"),
        ("x <- matrix(1:6, ncol = 3, byrow = T)", BY_ROW, "jags"),
        ("x <- rbind(1:3, 4:6)", BY_ROW, "jags"),
        ("x <- array(1:4, c(2, 1, 2))", [[[1, 3]], [[2, 4]]], "jags"),
        ("y <- 1:2\nd <- list(x = y, z = NULL)", [1, 2], "jags"),
        ("d <- list(x = structure(c(1,2,3,4,5,6), .Dim = c(2, 3)))", BY_COLUMN, None),
        ("list(x = structure(c(1,2,3,4,5,6), .Dim = c(2L, 3L)))", BY_COLUMN, None),
        ("list(x = structure(c(1,2,3,4,5,6), dim = 2:3))", BY_COLUMN, None),
        ("list(x = structure(c(1,2,3,4,5,6), dim = c(2, 3)))", BY_COLUMN, None),
        ("list(x= structure(.Data= c(1.00000E+00, 2, 3, 4, 5, 6), .Dim=c(2, 3)))", BY_ROW, "bugs"),
        (
            "# a\nlist(x = structure(.Data = c(1,2,3, # b\n4,5,6), .\nDim = c(2,3))))",
            BY_ROW,
            "bugs",
        ),
        ("list(x = structure(c(1, 0, 0, 1), .Dim = c(2, 2)))", [[1, 0], [0, 1]], "bugs"),
        ("list(T = 1, dim = 2) list(x = c(2))", [2], "bugs"),
        ("# a\nx[,1] x[, 3] x[,2]\n1 3 2 # END\n\n4 6\n5\nEND \n\n", BY_ROW, "bugs"),
        ("list(N = 2)\nx[] y[]\n1 2\nNA 4\nEND\nz[]\n1", [1, nan], "bugs"),
        ("x[,1,2] x[,2,1]\n1 2\nEND", [[[nan, 1], [2, nan]]], "bugs"),
    ],
)
def test_values(read, text, expected, dialect):
    data = read(text)
    assert_array_equal(data.arrays["x"], np.array(expected, float), strict=True)
    assert data.arrays["x"].flags.c_contiguous
    assert data.dialect == dialect


def test_long_vectors_keep_every_value(read):
    spellings = {"1L": 1, "NA": nan, "-2.5e-3": -0.0025, "TRUE": 1, "\n 0.1": 0.1, "Inf": inf}
    items, expected = list(spellings) * 30_000, list(spellings.values()) * 30_000
    items[777:780], expected[777:780] = ["7:8", "# 5,\nNA_integer_"], [7, 8, nan]
    assert_array_equal(read(f"x <- c({', '.join(items)})").arrays["x"], expected)


def test_a_data_frame_with_a_factor(read):
    data = read(
        'structure(list(g = structure(c(2L, NA, 1L), levels = c("lo", "hi"), class = "factor"), '
        's = c("b", NA, "a")), class = "data.frame", row.names = c(NA, -3L))'
    )
    assert data.columns == {"g", "s"}
    assert data.text["s"].tolist() == ["b", "", "a"]
    codes, labels = number_levels(data, "g")
    assert_array_equal(codes, [2, nan, 1])
    assert labels == ["lo", "hi"]


def test_generator_settings_are_dropped(read):
    data = read('".RNG.name" <- "base::Super-Duper"\n.RNG.seed <- 1\nmu <- 0')
    assert (list(data.arrays), data.text) == (["mu"], {})


def test_files_may_supply_different_slices(read, refusal):
    data = read("x[,3] x[,1]\n3 1\n6 4\nEND", "x[,2] x[,1]\n2 1\n5 4\nEND")
    assert_array_equal(data.arrays["x"], BY_ROW)
    said = refusal("x[,2]\n3\nEND", "x[,1] x[,2]\n1 4\nEND")
    assert "x[1,2] is 3 in a.txt (line 1), but 4 in b.txt (line 1)" in said


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("list(x = structure(c(1,2,3,4), .Dim = c(2, 2)))", 1, "x is ambiguous"),
        ("list(x = structure(.Data = c(1,2,3,4), .Dim = c(2L, 2L)))", 1, "x is ambiguous"),
        ("d <- list(\nx = structure(.Data = c(1,2,3,4), .Dim = c(2, 2)))", 2, "assigned to a name"),
        ("list(\nx = structure(.Data = c(1,2,3), .Dim = c(2, 2)))", 2, "3 values, but its"),
        ("x <- matrix(1:5, 2)", 1, "5 values do not fit 2 x 3"),
        ("x <- c(1, 2\ny <- 3", 1, "The ( in column 7 is never closed"),
        ("list(x = c(1,\n2)\n", 1, "The ( in column 5 is never closed"),
        ("x <- c(" + "1, " * 99 + "\n1 2, 3)", 2, "Expected a comma or ), but found 2"),
        ("x <- c(" + "1, " * 99 + "\n, 3)", 2, "Write NA"),
        ("x <- c(1,\n\u20132)", 2, "PDF"),
        ("x <- 1/3", 1, "No R is run"),
        ("x <- rnorm(3)", 1, "rnorm() cannot be used"),
        ("x <- y", 1, "y is not a number"),
        ("x <- 1:1e12", 1, "more than 50,000,000 values"),
        ("x <- " + "c(" * 999, 1, "nested more than"),
        ("list(list(a = 1), list(a = 2))", 1, "a file for each chain"),
        ("Data\nlist(N = 1)", 1, "Start a title or a remark with #"),
        ("x[] y[]\n1 2\n3\n4 5\nEND", 3, "has 1 value, but there are 2 headings"),
        ("x[] y[]\n1 2\n3 four\nEND", 3, "four is not a number"),
        ("x[] x[]\n1 2\nEND", 1, "appears twice"),
        ("x[,0]\n1\nEND", 1, "count from 1"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_mistakes(refusal, text, line, words):
    said = refusal(text)
    assert said.startswith(f"a.txt, line {line}:")
    assert words in said
