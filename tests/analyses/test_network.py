"""`lacewing network`, against enumeration, closed forms and figures from pyAgrum."""

import gzip
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from shared_data import shared

import lacewing as lw
from lacewing.analyses.network import uncertainty
from lacewing.analyses.network.bif import read_network
from lacewing.analyses.network.elimination import Plan, bearing_on, stated_tables
from lacewing.analyses.network.nodes import Network, Node
from lacewing.errors import ModelError, Source

EXAMPLES = Path(__file__).parents[2] / "examples"
IRRIGATION = EXAMPLES / "irrigation.bif"
PAIR = """variable a { type discrete [ 2 ] { yes, no }; }
variable b { type discrete [ 2 ] { yes, no }; }
probability ( a ) { table 0.3, 0.7; }
probability ( b | a ) {
  (yes) 0.9, 0.1;
  (no) 0.2, 0.8;
}
"""


def parsed(text):
    return read_network(Source("net.bif", text), [])


@pytest.fixture
def ask(tmp_path):
    def ask(text=PAIR, **options):
        (tmp_path / "net.bif").write_text(text)
        return lw.network(tmp_path / "net.bif", **{"seed": 1, "draws": 20_000} | options)

    return ask


@pytest.mark.parametrize(
    ("name", "query", "given", "point", "figures", "delta_sd"),
    [
        ("asia", "lung=yes", "smoke=yes,xray=yes", 0.645991, (0.643, 0.158, 0.310, 0.907), 0.16500),
        ("asia", "tub=yes", "asia=yes,dysp=yes", 0.087751, (0.087, 0.052, 0.016, 0.211), 0.05222),
        (
            "alarm",
            "HYPOVOLEMIA=TRUE",
            "BP=LOW,CVP=HIGH",
            0.837227,
            (0.833, 0.089, 0.619, 0.961),
            0.08816,
        ),
    ],
)
def test_the_standard_networks(command, name, query, given, point, figures, delta_sd):
    path = shared(f"data/bayes_nets/{name}.bif")
    line = f"network {path} --query {query} --given {given} --sample-size 50 --out out --seed 1"
    assert command(line).status == 0
    summary, answer = pd.read_csv("out/summary.csv"), pd.read_csv("out/answers.csv").iloc[0]
    assert ",".join(summary) == "name,mean,sd,mcse,q2.5,q50,q97.5,ess_bulk,ess_tail,r_hat"
    row = summary.set_index("name").loc["probability"]
    assert [row["mean"], row["sd"]] == pytest.approx(figures[:2], abs=0.0005 + 3 * row["mcse"])
    assert [row["q2.5"], row["q97.5"]] == pytest.approx(figures[2:], abs=0.0005 + 12 * row["mcse"])
    assert answer["point"] == pytest.approx(point, abs=1e-6)
    assert answer["delta_sd"] == pytest.approx(delta_sd, abs=1e-5)
    assert pd.read_csv("out/elicit.csv")["share"].sum() == pytest.approx(1)


def random_network(random):
    network = Network()
    for name in "abcdef":
        parents = [other for other in random.permutation(list(network)) if random.random() < 0.5]
        shape = [*(len(network[each].states) for each in parents), random.integers(1, 4)]
        table = random.random(shape) * (random.random(shape) < 0.85)
        table[..., 0] += 0.01
        states = tuple("xyz"[: shape[-1]])
        network[name] = Node(name, states, tuple(parents), table / table.sum(-1, keepdims=True))
    return network


def enumerated(network, tables, query, given):
    terms = [x for name, node in network.items() for x in (tables[name], node.family)]
    joint = np.einsum(",".join(map("".join, terms[1::2])) + "->abcdef", *terms[::2])
    states = dict(zip("abcdef", np.indices(joint.shape), strict=True))

    def total(*events):
        masks = [
            np.isin(states[name], allowed) for each in events for name, allowed in each.items()
        ]
        return joint[np.all([joint >= 0, *masks], 0)].sum()

    return total(query, given) / total(given) if total(given) else np.nan


@pytest.mark.parametrize("seed", range(40))
def test_elimination_and_its_gradient_agree_with_enumeration(seed):
    random = np.random.default_rng(seed)
    network = random_network(random)
    query, given = (
        {
            str(name): tuple(np.unique(random.integers(len(network[name].states), size=2)).tolist())
            for name in random.choice(list(network), count, replace=False)
        }
        for count in (random.integers(1, 3), random.integers(4))
    )
    tables = {name: node.table for name, node in network.items()}
    exact = enumerated(network, tables, query, given)
    nodes = list(network.values()) if np.isnan(exact) else bearing_on(network, query, given)
    plan = Plan(network, nodes, query, given)
    found = np.exp(plan.log_probability(stated_tables(nodes))).item()
    assert found == pytest.approx(exact, abs=1e-12, nan_ok=True)
    for name, slopes in {} if np.isnan(exact) else plan.sensitivities().items():
        push = random.normal(size=slopes.shape)
        push -= (push * tables[name]).sum(-1, keepdims=True)  # rows still sum to one
        moved = enumerated(network, tables | {name: tables[name] * (1 + 1e-7 * push)}, query, given)
        assert (slopes * push).sum() == pytest.approx((moved - exact) / 1e-7, abs=1e-5)


@pytest.mark.parametrize("method", ["simulation", "delta"])
def test_a_single_row_is_its_beta(ask, method):
    result = ask(query="B=Yes", given="a=no", sample_size=10, method=method)
    row, exact = result.summary().loc["probability"], stats.beta(2, 8)
    expected = [exact.mean(), exact.std(), *exact.interval(0.95)]
    tolerance = 0.006 if method == "simulation" else 1e-9
    assert list(row[["mean", "sd", "q2.5", "q97.5"]]) == pytest.approx(expected, abs=tolerance)
    assert result["elicit"][["node", "given", "share"]].to_numpy().tolist() == [
        ["b", "a=no", pytest.approx(1)]
    ]


def test_evidence_does_not_reweight_the_tables(ask):
    random = np.random.default_rng(2)
    a, b1, b2 = (random.beta(3 * p, 3 * (1 - p), 400_000) for p in (0.3, 0.9, 0.2))
    expected = (a * b1 / (a * b1 + (1 - a) * b2)).mean()
    result = ask(query="a=yes", given="b=yes", sample_size=3)
    assert result.summary()["mean"].item() == pytest.approx(expected, abs=0.008)
    assert abs(expected - result["answers"]["point"].item()) > 0.016


def test_rare_evidence_does_not_underflow(ask):
    rare = PAIR.replace("0.9, 0.1", "1e-6, 0.999999").replace("0.2, 0.8", "3e-6, 0.999997")
    row = ask(rare, query="a=yes", given="b=yes", sample_size=50).summary().loc["probability"]
    # Of two gammas with tiny shapes, one dwarfs the other with odds in the ratio of the shapes.
    assert row["mean"] == pytest.approx(0.25, abs=0.01)
    with pytest.raises(ModelError, match="no beta has its variance"):
        ask(rare, query="a=yes", given="b=yes", sample_size=50, method="delta")


@pytest.mark.parametrize("method", ["simulation", "delta"])
def test_scenarios_share_their_draws(ask, method):
    scenarios = {"scenario": ["not", "same"], "query": ["b=no", "b=yes"], "given": ["", "a=yes|no"]}
    result = ask(query="b=yes", scenarios=scenarios, sample_size=200, method=method)
    base = result.summary().loc["probability"]
    opposite, same = (row for _, row in result["comparisons"].iterrows())
    assert opposite["difference_q2.5"] == pytest.approx(1 - 2 * base["q97.5"], abs=0.003)
    assert opposite["ratio_q97.5"] == pytest.approx(1 / base["q2.5"] - 1, rel=0.01)
    assert list(same[["difference_q2.5", "ratio_q97.5", "p_higher"]]) == pytest.approx([0, 1, 0])


def test_draws_do_not_depend_on_batches(ask, monkeypatch):
    whole = ask(query="a=yes", given="b=yes", sample_size=2, draws=500).summary()
    monkeypatch.setattr(uncertainty, "_CELLS_IN_A_BATCH", 1000)
    pd.testing.assert_frame_equal(
        whole, ask(query="a=yes", given="b=yes", sample_size=2, draws=500).summary()
    )


def test_confidence_row_by_row(ask):
    lower, upper = special.betaincinv(0.2 * 37, 0.8 * 37, [0.025, 0.975])
    confidence = {
        "node": ["b", "b", "a"],
        "given": ["a=no", "", ""],
        "sample_size": [None, "9", "exact"],
        "state": ["yes", "", ""],
        "lower": [lower, None, None],
        "upper": [upper, None, None],
    }
    result = ask(query="b=yes", confidence=confidence)
    assert list(result["elicit"]["sample_size"]) == pytest.approx([37, 9])
    exact = np.sqrt(0.3**2 * 0.09 / 10 + 0.7**2 * 0.16 / 38)
    assert result["answers"]["delta_sd"].item() == pytest.approx(exact)
    assert result["answers"]["sd"].item() == pytest.approx(exact, rel=0.02)


def test_a_certain_answer_has_a_report(ask):
    result = ask(query="a=yes", given="a=yes", sample_size=5)
    assert list(result["answers"].iloc[0][["point", "q2.5", "delta_sd"]]) == [1, 1, 0]
    assert "No uncertain row changes it" in result.report().html()


def test_bif_as_its_tools_write_it():
    network = parsed("""// JavaBayes
    network "Dog; {Problem}" { property "credal-set constant-density-bounded 1.1" ; }
    probability (  "c"  "family out"  "b" ) { //3 variable(s) and 12 values
        table 0.1 0.2 0.3 0.4 0.45 0.35 /* then c1 */ .9 .8 7e-1 0.6 0.55 0.65 ; }
    variable  "family out" { type discrete[2] {  "true"  "not, ever" };
        property "position = (218, 195); top" ; property url = http://example.org/it's ; }
    variable b { type discrete [ 3 ] { <5, low risk, Asy/Patch }; }
    variable c { type discrete [ 2 ] { table, property }; };
    probability ( "family out" ) { default 0.15 0.85; }
    probability ( b | "family out" ) { ("not, ever") 0, 0, 1; default 0.33, 0.33, 0.33; }
    """)
    assert network["b"].states == ("<5", "low risk", "Asy/Patch")
    assert network["c"].parents == ("family out", "b")
    np.testing.assert_allclose(network["c"].table[..., 0], [[0.1, 0.2, 0.3], [0.4, 0.45, 0.35]])
    np.testing.assert_allclose(network["b"].table, [[1 / 3] * 3, [0, 0, 1]])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.2, 0.8", "0.2, 0.7", "line 6: The probabilities of b sum to 0.9"),
        ("0.2, 0.8", "0.2", "line 6: b needs 2 probabilities here, but there are 1"),
        ("0.2, 0.8", "-0.2, 1.2", "line 6: -0.2 is not a probability"),
        ("0.1;", "0.1", r"line 6: Expected a probability or ;, but found \("),
        ("(no)", "(maybe)", 'line 6: "maybe" is not a state of a'),
        ("(no)", "(yes)", "line 6: This was already given, on line 5"),
        ("(no) 0.2, 0.8;", "", r"line 4: b has no probabilities for \(no\)"),
        ("(yes) 0.9, 0.1;\n  (no)", "table 0.9, 0.1,", "(?s)line 5.*written row by row"),
        ("b | a", "b | c", 'line 4: "c" is not a declared variable'),
        ("( a ) { table", "( a | b ) { default", "The arrows go round"),
        ("probability ( a ) { table 0.3, 0.7; }", "", "line 1: a has no probability block"),
        ("b { type discrete [ 2 ]", "b { type discrete [ 3 ]", "line 2: b is declared with 3"),
        ("variable b", "/* variable b", r"line 2: This /\* is never closed"),
        ("variable a", "<?xml version", "(?s)line 1.*not XMLBIF"),
    ],
)
def test_mistakes_in_bif_name_their_line(old, new, message):
    with pytest.raises(ModelError, match=message):
        parsed(PAIR.replace(old, new))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"query": "b"}, "--query: say which state, as in b=yes"),
        ({"given": "a=often"}, '--given: "often" is not a state of a. The choices are yes and no'),
        ({"sample_size": None}, "--sample-size: nothing says how sure"),
        ({"draws": 10**9}, "--draws: these questions allow at most"),
        ({"confidence": {"node": ["b", "b"], "sample_size": [5, 6]}}, "row 2.*the same row of b"),
        ({"confidence": {"node": ["a"], "given": ["b=no"], "sample_size": [5]}}, "not a parent"),
        (
            {"confidence": {"node": ["a"], "state": ["yes"], "lower": [0.4], "upper": [0.6]}},
            "inside",
        ),
        ({"confidence": {"node": ["b"], "if": ["a=no"], "sample_size": [5]}}, "column given, or"),
        ({"scenarios": {"scenario": ["x"], "given": ["c=1"]}}, "row 1, column given"),
    ],
)
def test_bad_questions(ask, options, message):
    with pytest.raises(ModelError, match=message):
        ask(**{"query": "b=yes", "sample_size": 5} | options)


def test_impossible_evidence_is_refused_even_where_it_would_cancel(ask):
    text = PAIR.replace("0.2, 0.8", "0, 1") + "variable c { type discrete [2] {u, v}; }"
    with pytest.raises(ModelError, match="a=no, b=yes is impossible"):
        ask(text + "probability (c) { table 0.5 0.5; }", query="c=u", given="a=no,b=yes")


def test_a_dense_network_is_refused_unless_it_is_barren(ask):
    pairs = list(itertools.combinations(range(30), 2))
    families = {f"r{k}": "" for k in range(30)} | {f"c{i}_{j}": f"r{i}, r{j}" for i, j in pairs}
    text = "".join(
        f"variable {name} {{ type discrete [2] {{y, n}}; }}"
        f"probability ({name} | {parents}) {{ default 0.4 0.6; }}\n"
        for name, parents in families.items()
    )
    assert ask(text, query="c0_1=y", sample_size=9)["answers"]["point"].item() == pytest.approx(0.4)
    with pytest.raises(ModelError, match="over 20,000,000 cells"):
        ask(text, query="r0=y", given={f"c{i}_{j}": "y" for i, j in pairs}, sample_size=9)


def test_the_worked_example(command):
    Path("net.bif.gz").write_bytes(gzip.compress(IRRIGATION.read_bytes()))
    files = " ".join(f"--{x} {EXAMPLES}/irrigation_{x}.csv" for x in ("confidence", "scenarios"))
    line = (
        f"network net.bif.gz --query illness=yes --sample-size 30 {files} --baseline drip --out o"
    )
    assert command(line).status == 0
    table = pd.read_csv("o/comparisons.csv").set_index("scenario")
    assert table.loc["spray", "ratio"] == pytest.approx(0.03517 / 0.02008, rel=0.06)
    assert "age" not in set(pd.read_csv("o/elicit.csv")["node"])
    assert Path("o/report.html").read_text("utf-8").count("<svg") == 3
