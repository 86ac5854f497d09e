"""Whatever is done to a BIF, FASTA or RTTM file, it gives an answer or an explained error."""

import contextlib
import io
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import lacewing as lw
from lacewing.analyses.speakers.segments import read_rttm

BIF = (Path(__file__).parents[2] / "examples" / "irrigation.bif").read_text("utf-8")
FASTA = ">a x\nACGTTGCAAGGCTAAC\n>b\nACGTTGCTAGGCTAAC\n>c\nACGATGCAAGGNTAAC\n>d\nTTGCAAGG\nCTAACA\n"
RTTM = ";; turns\n" + "SPEAKER talk 1 0.5 1.25 <NA> <NA> anna <NA> <NA>\n" * 3
PIECES = [
    *"\n\r\t \0;,|(){}[]\"'>*-:=_é\ufeff\x85",
    *(
        "/*",
        "//",
        "table",
        "default",
        "property",
        "variable",
        "SPEAKER",
        "<NA>",
        "N" * 20,
        "A" * 20,
    ),
    *("0", "1", "-1", "1e999", "nan", "9" * 400, "\n>", "<b>", ""),
]
fuzzed = settings(
    max_examples=int(os.environ.get("LACEWING_FUZZ", 100)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


@st.composite
def damaged(draw, text):
    random = draw(st.randoms(use_true_random=False))
    for _ in range(draw(st.integers(1, 3))):
        at, source = random.randrange(len(text)), random.randrange(len(text))
        piece = random.choice([*PIECES, *[text[source : source + 30]] * 5])
        text = text[:at] + piece + text[at + random.choice([0, 0, 1, 2, 8]) :]
    return text.encode()


@fuzzed
@given(damaged(BIF))
def test_bif(tmp_path, content):
    (path := tmp_path / "net.bif").write_bytes(content)
    with contextlib.suppress(lw.ModelError):
        result = lw.network(path, query="illness=yes", sample_size=30, method="delta")
        assert 0 <= result["answers"]["point"][0] <= 1


@fuzzed
@given(damaged(FASTA))
def test_fasta(tmp_path, content):
    skbio = pytest.importorskip("skbio")
    (path := tmp_path / "in.fa").write_bytes(content)
    with contextlib.suppress(lw.ModelError):
        result = lw.phylogeny(path, k=3, compare_k=[3])
        assert ((result.distances >= 0) & (result.distances <= 1)).all(axis=None)
        tree = skbio.TreeNode.read(io.StringIO(result.newick), format="newick")
        assert tree.count(tips=True) == len(result.distances)


@fuzzed
@given(damaged(RTTM))
def test_rttm(tmp_path, content):
    (path := tmp_path / "talk.rttm").write_bytes(content)
    with contextlib.suppress(lw.ModelError):
        (segments,) = read_rttm(path, ["talk"], True, [])
        assert segments and all(0 <= each.start < each.end for each in segments)


@pytest.mark.parametrize("filler", ["\n", "1", " ", "/", '"', "("])
@pytest.mark.parametrize("opening", ["network n { property ", "probability ( a ) { table "])
def test_a_long_run_of_one_character_does_not_stall_the_bif_reader(tmp_path, opening, filler):
    (path := tmp_path / "net.bif").write_text(opening + filler * 300_000 + "x")
    with pytest.raises(lw.ModelError):
        lw.network(path, query="a=yes", sample_size=30)
