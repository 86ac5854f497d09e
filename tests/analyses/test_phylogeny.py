import gzip
import io
import itertools
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from shared_data import shared

import lacewing as lw
from lacewing import extras
from lacewing.analyses.phylogeny import products, trees
from lacewing.errors import ModelError

skbio = pytest.importorskip("skbio")
EXAMPLES = Path(__file__).parents[2] / "examples"
PROTEIN = "ACDEFGHIKLMNPQRSTVWY"


def family(count, length=120, letters="ACGT", seed=1):
    random = np.random.default_rng(seed)
    found = [random.choice(list(letters), length)]
    while len(found) < count:
        fresh = random.choice(list(letters), length)
        found.append(np.where(random.random(length) < 0.15, fresh, found[len(found) // 2]))
    return {f"t{k}": "".join(each) for k, each in enumerate(found)}


def fasta(sequences):
    return "".join(f">{name}\n{letters}\n" for name, letters in sequences.items())


def by_definition(sequences, letters, k, absent):
    def vector(text):
        p = Counter()
        for n in {1, k - 1, k}:
            runs = [text[i : i + n] for i in range(len(text) - n + 1)]
            runs = [run for run in runs if set(run) <= set(letters)]
            p.update({run: count / len(runs) for run, count in Counter(runs).items()})
        for w in map("".join, itertools.product(letters, repeat=k)):
            q = (p[w[0]] * p[w[1:]] + p[w[:-1]] * p[w[-1]]) / 2
            yield p[w] / q - 1 if q and (p[w] or absent == "count") else 0

    x = np.array([list(vector(each)) for each in sequences.values()])
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    return (1 - x @ x.T) / 2


@pytest.mark.parametrize("absent", ["count", "ignore"])
@pytest.mark.parametrize(("letters", "k"), [("ACGT", 2), ("ACGT", 3), ("ACGT", 6), (PROTEIN, 3)])
def test_distances_follow_the_definition(letters, k, absent, monkeypatch):
    monkeypatch.setattr(products, "_ENTRIES_IN_A_BLOCK", 100)
    monkeypatch.setattr(products, "_DENSE_SHARE", 0.5)
    sequences = family(6, 300, letters)
    sequences["t1"] = sequences["t1"].replace("C", "")
    sequences["t2"] = sequences["t2"].replace("C", "X").replace("G", "")
    sequences["t3"] = sequences["t3"][:50] + "*" + sequences["t3"][50:]
    found = lw.phylogeny(sequences, k=k, absent=absent, compare_k=[k])
    expected = by_definition(sequences, letters, k, absent)
    np.testing.assert_allclose(found.distances, expected, atol=1e-12)


def test_the_longest_words_need_no_table_of_all_words():
    sequences = family(3, 400)
    sequences["t1"] = sequences["t0"][:-1]
    sequences["t2"] = family(1, seed=2)["t0"]
    found = lw.phylogeny(sequences, k=31, distance="chord")
    assert 0 < found.distances.loc["t0", "t1"] < 0.2
    assert found.distances.loc["t0", "t2"] == pytest.approx(np.sqrt(2))


def test_polyomaviruses():
    proteins = shared("data/polyomavirus/vp1.faa")
    taxa = pd.read_csv(shared("data/polyomavirus/taxa.csv"))
    is_penguin = taxa["organism"].str.startswith("penguin")
    others = (taxa["group"] == "bird") & ~is_penguin & (taxa["host"] != "Phalacrocorax carbo")
    typed = {"BK and JC": "Betapolyomavirus hominis,JC polyomavirus"}
    typed |= {"penguin": ",".join(taxa["accession"][is_penguin])}
    typed |= {"other birds": ",".join(taxa["accession"][others])}
    found = lw.phylogeny(proteins, groups=taxa, group_by="group,organism", group=typed)
    ignoring = lw.phylogeny(proteins, absent="ignore", compare_k=5)
    for result, expected in [(found, [0.357753, 0.465457]), (ignoring, [0.355914, 0.464182])]:
        row = result.distances.loc["YAI72114.1", ["QWT77134.1", "UJT42145.1"]]
        assert list(row) == pytest.approx(expected, abs=5e-7)
    groups = found["groups"].set_index("group")
    sizes = {"Betapolyomavirus hominis": 28, "JC polyomavirus": 16, "BK and JC": 44, "fish": 3}
    sizes |= {"penguin": 9, "other birds": 7}
    assert groups.loc[list(sizes), "taxa"].to_dict() == sizes
    assert groups.loc[list(sizes), "is_split"].all()
    assert list(found["agreement"]["k"]) == [3, 4, 5, 6]
    assert list(groups.loc["bird", ["taxa", "holds_at_k"]]) == [17, ""]


@pytest.mark.parametrize("outgroup", [None, 3])
def test_an_additive_tree_comes_back_through_newick(outgroup):
    truth = skbio.TreeNode.read(["(((a:1,b:2):3,c:1):2,(d:4,e:1):1,(f:2,g:3):5);"])
    names = list("abcdefg")
    distances = truth.cophenet(names).data
    tree = trees.flattened(trees.rooted(trees.neighbour_joining(distances), outgroup))
    read = skbio.TreeNode.read([tree.newick(names)])
    np.testing.assert_allclose(read.cophenet(names).data, distances)
    assert sorted(tree.splits.values()) == pytest.approx([1, 2, 3, 5])


def test_the_command_keeps_awkward_names(command):
    names = ["NC_001.1", "a(b):c,d;", "it's", "[x]", "é<b>&", "007", "id", "gi|5|ref"]
    Path("in.fa").write_text(fasta(dict(zip(names, family(8).values(), strict=True))), "utf-8")
    assert command("phylogeny in.fa --k 5 --out out").status == 0
    tree = skbio.TreeNode.read(io.StringIO(Path("out/tree.nwk").read_text("utf-8")))
    assert {tip.name for tip in tree.tips()} == set(names)
    table = pd.read_csv("out/distances.csv", header=None, dtype=str).to_numpy()
    assert list(table[0, 1:]) == list(table[1:, 0]) == names
    distances = table[1:, 1:].astype(float)
    assert (distances == distances.T).all() and not distances.diagonal().any()
    rows = [line.split() for line in Path("out/distances.phy").read_text("utf-8").splitlines()]
    np.testing.assert_allclose(np.array(rows[1:])[:, 1:].astype(float), distances, atol=1e-8)
    assert set(names) <= set(ElementTree.parse("out/tree.svg").getroot().itertext())
    assert "é<b>" not in Path("out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace(">", "\ufeff>").replace("\n", "\r").encode(),
        lambda text: gzip.compress(text.lower().encode()),
        lambda text: text.replace("T", "U").replace("AC", "A-\n 61 C").encode(),
        lambda text: ("; saved by hand\n" + text.replace("\n>", "\n;note!\n\n> ")).encode(),
    ],
)
def test_fasta_as_it_is_saved(saved, tmp_path):
    (tmp_path / "in.fa").write_bytes(saved(fasta(family(4))))
    assert lw.phylogeny(tmp_path / "in.fa").distances.equals(lw.phylogeny(family(4)).distances)


def test_a_file_for_each_taxon(tmp_path):
    sequences = family(4, letters=PROTEIN)
    for name, letters in sequences.items():
        parts = {f"{name}.1": letters[:70], f"{name}.2": letters[70:]}
        (tmp_path / f"{name}.faa").write_text(fasta(parts))
        (tmp_path / f"file-{name}.fa").write_text(fasta({name: letters}))
    paths = sorted(tmp_path.glob("*.faa"))
    broken = {name: f"{letters[:70]}X{letters[70:]}" for name, letters in sequences.items()}
    assert lw.phylogeny(paths).distances.equals(lw.phylogeny(broken).distances)
    assert len(lw.phylogeny(paths, per="record").distances) == 8
    assert list(lw.phylogeny(sorted(tmp_path.glob("*.fa"))).distances) == list(sequences)


def test_identical_and_reversed_sequences():
    sequences = family(4, 600)
    reverse = sequences["t0"][::-1].translate(str.maketrans("ACGT", "TGCA"))
    copies = dict.fromkeys("abc", sequences["t3"])
    found = lw.phylogeny(sequences | copies | {"back": reverse})
    assert "opposite strands" in found.notes[0] and not lw.phylogeny(sequences).notes
    assert found.distances.loc["t0", "back"] == pytest.approx(0, abs=1e-12)
    assert not found.distances.loc["t3", [*copies]].any()
    assert not any(set(each.split(",")) < {"t3", *copies} for each in found["splits"]["members"])


def test_taxa_with_no_word_in_common_are_flagged():
    found = lw.phylogeny(family(4) | {"stranger": family(1, seed=9)["t0"]}, k=14)
    assert found.cautioned and "stranger" in found.findings[1]


@pytest.mark.parametrize(
    ("more", "options", "message"),
    [
        (">t1 again\nACGTACGT", {}, "line 7: the name t1 is already used by .*line 3"),
        (">x\n>y\nACGT", {}, "line 7: x has no sequence"),
        (">\nACGT", {}, "line 7: this record has no name"),
        (">x\nACGT>y\nACGT", {}, 'line 8: ">" cannot be part'),
        (">x\nACGNNACGT", {}, "x has no 5 unambiguous letters"),
        (">x\nAAAAAAAAA", {}, "x is too repetitive"),
        (">x\nMKLLEPFQ", {}, "x looks like protein"),
        ("", {"per": "file"}, "from 3 to 5,000 taxa, and there are 1"),
        ("", {"alphabet": "protein", "k": 15}, "at most 14 letters"),
        ("", {"outgroup": "t11"}, "Did you mean t1"),
        ("", {"group": "g=t0,zz"}, "no taxon or group called zz"),
        ("", {"groups": {"a": ["u"], "b": ["v"]}}, "no column holds the names"),
    ],
)
def test_mistakes(more, options, message, tmp_path):
    (tmp_path / "in.fa").write_text(fasta(family(3)) + more)
    with pytest.raises(ModelError, match=message):
        lw.phylogeny(tmp_path / "in.fa", **options)


def test_without_the_extra(command, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    assert command("phylogeny --help").status == 0
    outcome = command("phylogeny in.fa")
    assert outcome.status == 2 and "phylogeny extra" in outcome.err


def test_the_example_finds_its_simulated_genera():
    found = lw.phylogeny(EXAMPLES / "viruses.fasta", k=7, groups=EXAMPLES / "viruses.csv")
    assert list(found["groups"]["is_split"]) == [True] * 3
