import numpy as np
import pytest
from arviz_stats.base import array_stats
from posterior.simulated import autoregressive, posterior_of, settled_at

from lacewing.posterior import Posterior, assess

pytestmark = pytest.mark.filterwarnings("error")

GOOD = autoregressive(seed=1)


def test_independent_draws_converge():
    verdict = assess(posterior_of({"x": GOOD, "u": -GOOD}, hidden=["u"]), 400)
    assert (verdict.converged, verdict.growth, verdict.separated) == (True, 1, False)
    assert verdict.explain() == "Converged."
    assert verdict.summary.names == ["x"]


def test_growth_is_the_share_of_ess_that_is_missing():
    verdict = assess(posterior_of({"x": GOOD}), 12_000)
    ess = min(array_stats.ess(GOOD), array_stats.ess(GOOD, method="tail", prob=(0.05, 0.95)))
    assert verdict.growth == pytest.approx(12_000 / ess)


def test_slow_mixing_is_named_and_is_allowed_where_not_monitored():
    variables = {"x": GOOD, "slow": autoregressive(0.9)}
    verdict = assess(posterior_of(variables), 400)
    assert (verdict.converged, verdict.separated) == (False, False)
    assert [shortfall.name for shortfall in verdict.shortfalls] == ["slow"]
    assert "mix too slowly" in verdict.explain()
    assert assess(posterior_of(variables, hidden=["slow"]), 400).converged


def test_hidden_unknowns_and_the_log_density_still_count():
    slow = autoregressive(0.99)
    verdict = assess(posterior_of({"x": GOOD, "u": slow}, hidden=["u"], stats={"lp": slow}), 400)
    assert {shortfall.name for shortfall in verdict.shortfalls} == {"u", "the log density"}


@pytest.mark.parametrize("correlation", [0.9, 0.99, 0.999, 0.99999])
def test_slow_chains_are_not_taken_for_separate_modes(correlation):
    draws = autoregressive(correlation, (4, 1000, 60))
    assert not assess(posterior_of({"x": draws}), 400).separated


@pytest.mark.parametrize(
    ("count", "thin", "allowed"), [(4, 1, True), (5, 1, False), (8, 2, True), (9, 2, False)]
)
def test_one_divergence_in_a_thousand_transitions_is_allowed_and_reported(count, thin, allowed):
    diverging = np.zeros((4, 1000), int)
    diverging[1, 7] = count
    verdict = assess(posterior_of({"x": GOOD}, stats={"diverging": diverging}, thin=thin), 400)
    assert (verdict.converged, verdict.too_divergent) == (allowed, not allowed)
    assert (verdict.divergences, verdict.growth) == (count, 1)
    assert f"{count} of {4000 * thin:,} transitions diverged" in verdict.explain()


def test_a_constant_is_exempt_but_an_unknown_that_never_moved_is_not():
    variables = {"x": GOOD, "c": np.full((4, 1000), 2.5)}
    assert assess(posterior_of(variables, derived=["c"]), 400).converged
    verdict = assess(posterior_of(variables), 400)
    assert not verdict.converged
    assert "c never moved" in verdict.explain()
    assert np.isnan(verdict.summary.row("c")["ess_bulk"])


def test_nan_is_a_note_on_a_derived_quantity_and_a_failure_in_an_unknown():
    variables = {"x": GOOD, "ratio": GOOD.copy()}
    variables["ratio"][2, :7] = np.nan
    verdict = assess(posterior_of(variables, derived=["ratio"]), 400)
    assert verdict.converged
    assert "ratio (7 of 4,000 draws)" in verdict.explain()
    assert not assess(posterior_of(variables), 400).converged


def test_modes_are_described_group_by_group():
    stats = {"lp": settled_at([-10, -10, -50, -10], sd=0.1)}
    verdict = assess(posterior_of({"mu": settled_at([1, 1, 7, 1], sd=1e-4)}, stats=stats), 400)
    assert verdict.separated
    assert "different modes" in verdict.explain()
    assert "chains 1, 2 and 4: mu = 1, log density -10.0" in verdict.explain()
    assert "chain 3: mu = 7, log density -50.0" in verdict.explain()


@pytest.mark.parametrize(
    ("means", "phrase"),
    [
        ({"mu": [[1, 4, 9], [4, 1, 9], [9, 1, 4], [1, 4, 9]]}, "the elements of mu trade places"),
        ({"load": [[1, 2], [-1, -2], [1, 2], [1, 2]]}, "load changes sign"),
        ({"p": [0.2, 0.8, 0.8, 0.2]}, "p becomes 1 - p"),
        ({"a": [2, 5], "b": [5, 2]}, "a trades places with b"),
        ({"se": [0.9, 0.3], "sp": [0.7, 0.1]}, "se trades places with 1 - sp"),
    ],
)
def test_mirror_images_are_named_only_when_they_fit_equally_well(means, phrase):
    posterior = posterior_of({name: settled_at(value) for name, value in means.items()})
    verdict = assess(posterior, 400)
    assert verdict.separated
    assert "label switching" in verdict.explain()
    assert phrase in verdict.explain()
    posterior.stats["lp"] -= 30 * np.arange(posterior.chains)[:, np.newaxis]
    assert "label switching" not in assess(posterior, 400).explain()


def test_mirror_images_are_noticed_beside_a_local_trap():
    stats = {"lp": settled_at([-90, -10, -10, -10], sd=1)}
    text = assess(posterior_of({"p": settled_at([0.5, 0.1, 0.9, 0.9])}, stats=stats)).explain()
    assert "different modes" in text
    assert "chains 2 and 3, are mirror images (label switching): p becomes 1 - p" in text


def test_unrelated_modes_of_equal_height_are_not_mirror_images():
    verdict = assess(posterior_of({"mu": settled_at([[1, 2], [1, 2], [5, 7], [5, 7]])}), 400)
    assert "different modes" in verdict.explain()


@pytest.mark.parametrize("step", [0, 1e-7])
def test_a_stuck_chain_is_named(step):
    draws = GOOD.copy()
    draws[2] = 3 + step * draws[2].cumsum()
    text = assess(posterior_of({"x": draws}), 400).explain()
    assert "Chain 3 is stuck: x hardly moved" in text
    assert "modes" not in text


def test_an_unidentified_sum_drifts_and_names_its_pair():
    walk, unrelated = (autoregressive(seed=seed).cumsum(axis=1) for seed in (2, 3))
    verdict = assess(posterior_of({"a": walk, "b": 0.1 * GOOD - walk, "c": unrelated}), 400)
    assert "still drifting" in verdict.explain()
    assert "correlated: a with b (-0.99" in verdict.explain()
    assert "with c" not in verdict.explain()
    assert not verdict.separated


def test_tree_depth_is_blamed_only_when_the_run_fails():
    stats = {"tree_depth": np.full((4, 1000), 10)}
    assert "depth (10)" in assess(posterior_of({"x": autoregressive(0.95)}, stats=stats)).explain()
    assert assess(posterior_of({"x": GOOD}, stats=stats)).explain() == "Converged."


@pytest.mark.parametrize("length", [1, 3, 10])
def test_a_very_short_run_says_so(length):
    verdict = assess(posterior_of({"x": GOOD[:, :length]}), 400)
    assert (verdict.converged, verdict.separated) == (False, False)
    assert "too short" in verdict.explain()


def test_nothing_to_judge():
    verdict = assess(Posterior({}), 400)
    assert verdict.converged
    assert verdict.summary.to_text().startswith("name")


@pytest.mark.parametrize("means", [[1e36, 1e33, 3e38, 2e38], [np.inf] * 4])
def test_unknowns_that_run_off_are_called_improper(means):
    text = assess(posterior_of({"b": settled_at(means), "x": GOOD})).explain()
    assert "b ran off to" in text
    assert "probably improper" in text
    assert "stuck" not in text


def test_large_values_on_the_scale_of_the_data_have_not_run_off():
    posterior = posterior_of({"total": settled_at([1e9, 1e9, 2e9, 2e9])})
    posterior.provenance.data["y"] = np.array([1e9, np.nan])
    assert "different modes" in assess(posterior).explain()


def test_a_chain_that_hops_does_not_hide_the_modes():
    draws = settled_at([1, 1, 7, 7])
    draws[1, 500:] += 6
    text = assess(posterior_of({"mu": draws})).explain()
    assert "different modes" in text
    assert "chain 2 did not stay in any one of them" in text


def test_an_unidentified_product_names_its_pair():
    a = np.exp(2 * autoregressive(0.95))
    text = assess(posterior_of({"a": a, "b": (3 + 0.1 * GOOD) / a})).explain()
    assert "correlated: a with b" in text


def test_many_factor_scores_change_sign_rather_than_trade_places():
    scores = np.outer([1, -1, 1, -1], np.linspace(-2, 2, 20))
    assert "f changes sign" in assess(posterior_of({"f": settled_at(scores)})).explain()


def test_a_long_tail_is_noted_but_a_rare_event_is_not():
    variables = {"x": GOOD, "wide": np.exp(2 * GOOD), "rare": 1.0 * (GOOD > 3)}
    verdict = assess(posterior_of(variables), 400)
    assert verdict.converged
    assert [note.split(" of ")[1] for note in verdict.notes] == [
        "wide. Report the median and quantiles."
    ]
    # ArviZ's own MCSE of an sd differs between its versions; its MCSE of a mean does not.
    squares = (variables["wide"] - variables["wide"].mean()) ** 2
    error = array_stats.mcse(squares, method="mean") / (2 * squares.mean())
    assert verdict.summary.figures.sd_error[1] == pytest.approx(error, rel=1e-3)
