"""Damaged files, and small files that declare huge sizes, are read or explained."""

import gzip
import json
import os
import re
import struct
import subprocess
import sys
from contextlib import suppress
from io import BytesIO

import pandas as pd
import pyreadstat
import pytest
import rdata
from hypothesis import given, settings
from hypothesis import strategies as st

from lacewing.data import read_data
from lacewing.errors import ModelError

FRAME = pd.DataFrame({"site": ["Ayr", "Côte", "Perth"], "y": [1.5, 2.0, 3.0]})
TEXTS = [
    'Title\n\nx;g;z\n1,5;"a";1.200\n2;b;3\n3;c;4\n\nSource: a survey\n',
    '{"N": 2, "M": [[1, null], [3, 4]], "g": ["a", "b"], "t": [{"1": 3, "2": [1]}]}',
    '[{"x": 1, "_row": "a"}, {"x": 2, "y": "b"}]',
    "list(N = 3, M = structure(.Data = c(1, 2, 3, 4), .Dim = c(2, 2)))\nx[] Y[,2]\n1 2\nEND",
    'a <- rep(1:2, each = 2)\nb <- rbind(matrix(a, 1), c("u", 1, 2, 3))\ne <- array(0, c(2, 2))\n'
    'd <- data.frame(x = seq(1, 4), g = factor(c("a", "b"), levels = c("a", "b")))',
]
WORDS = '0|-1|1e12|1e308|NA|NULL|"a"|a|c()|list()|c(|)|,|"|[|]|{|}|:|;|#|\n|\t|'
R_HEADER = b"X\n" + struct.pack(">3i", 2, 0x40000, 0x20300)
OVERSIZED = {
    "x <- rep(0, 1e12)": "more than 50,000,000 values",
    "x <- 1:1e10": "more than 50,000,000 values",
    "x <- 1:1000\n" + "x <- c(x, x)\n" * 40: "more than 50,000,000 values",
    f'x <- rep("{"a" * 5000}", 4e7)': "more than 50,000,000 values",
    "x <- array(0, c(0, 1e7, 1e7, 1e7))": "more than 50,000,000 values",
    "x <- array(1, rep(1, 100))": "100 dimensions, and the limit is 32",
    "x <- " + "c(" * 100_000: "nested more than 50 deep",
    "Y[,1000000]\n" + "1\n" * 5000: "the limit is 50,000,000",
    "Y[" + ",1" * 100 + "]\n1": "101 dimensions",
    '{"x": ' + "[" * 100_000: "nests too deeply",
    json.dumps([{f"x{k}": 1} for k in range(30_000)]): "the limit is 50,000,000",
    R_HEADER + struct.pack(">2i", 19, 1) * 50_000: "cannot be read",
    R_HEADER + struct.pack(">2i", 16, 2**31 - 1): "cannot be read",
    gzip.compress(bytes(10**7)) * 1000: "more than the limit of 500 MB",
    f'x <- c("{"a" * 200_000}"' + ', "b"' * 20_000 + ")": "read",
    json.dumps({"x": ["a" * 200_000, *"b" * 20_000]}): "read",
}
CAPPED = """
import resource, sys
from lacewing.data import read_data
from lacewing.errors import ModelError
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in sys.argv[1:]:
    try:
        read_data(path)
        print("read")
    except ModelError as error:
        print(error.problem)
"""


def read_or_explained(factory, content):
    (path := factory.getbasetemp() / "damaged").write_bytes(content)
    with suppress(ModelError):
        data = read_data(path)
        assert all(values.dtype == float for values in data.arrays.values())
        assert all(isinstance(cell, str) for text in data.text.values() for cell in text.flat)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.sampled_from(TEXTS), st.randoms(use_true_random=True))
def test_damaged_text(tmp_path_factory, text, random):
    tokens = re.findall(r"(?s)[\w.]+|.", text)
    for _ in range(random.randint(1, 3)):
        tokens[random.randrange(len(tokens))] = random.choice(WORDS.split("|") + tokens)
    read_or_explained(tmp_path_factory, "".join(tokens).encode())


@pytest.fixture(scope="module")
def binaries(tmp_path_factory):
    FRAME.to_excel(book := BytesIO(), index=False)
    saved = tmp_path_factory.mktemp("binaries") / "a.rds"
    rdata.write_rds(saved, {"y": FRAME["y"].to_numpy(), "g": "a"}, compression=None)
    return [book.getvalue(), saved.read_bytes(), gzip.compress(TEXTS[0].encode())]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.randoms(use_true_random=True))
def test_damaged_bytes(tmp_path_factory, binaries, random):
    content = bytearray(random.choice(binaries))
    for _ in range(random.randint(1, 3)):
        content[random.randrange(len(content))] = random.choice([0, 1, 16, 127, 255])
    read_or_explained(tmp_path_factory, content)


def test_a_file_that_crashes_its_library(tmp_path):
    """Value labels for a variable that does not exist crash pyreadstat 1.3."""
    path = tmp_path / "a.sav"
    pyreadstat.write_sav(FRAME, path, variable_value_labels={"y": {0: "no", 1: "yes"}})
    path.write_bytes(path.read_bytes().replace(*(struct.pack("<3i", 4, 1, k) for k in (2, 9))))
    try:
        assert read_data(path).arrays["y"].tolist() == [1.5, 2, 3]
    except ModelError as error:
        assert "looks like an SPSS file, but cannot be read" in str(error)


@pytest.mark.skipif(sys.platform != "linux", reason="needs limits on a process")
def test_huge_sizes_under_a_cap_on_memory_and_time(tmp_path):
    paths = [tmp_path / str(k) for k in range(len(OVERSIZED))]
    for path, content in zip(paths, OVERSIZED, strict=True):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    said = subprocess.check_output([sys.executable, "-c", CAPPED, *paths], env=environment)
    for line, words in zip(said.decode().splitlines(), OVERSIZED.values(), strict=True):
        assert words in line
