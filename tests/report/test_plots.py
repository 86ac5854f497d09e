import numpy as np
import pytest
from matplotlib.collections import PathCollection
from scipy import stats

import lacewing as lw
from lacewing.report.chain_plots import outline, rank_counts


def rows_of(axes):
    return [label.get_text() for label in axes.get_yticklabels()]


def points_of(axes):
    return [c.get_offsets()[:, 0] for c in axes.collections if isinstance(c, PathCollection)]


def test_a_trace_keeps_every_excursion():
    series = np.random.default_rng(1).normal(size=20_001)
    series[[7, 12_345, 20_000]] = 50, -60, 70
    kept = outline(series)
    assert {7, 12_345, 20_000} <= set(kept) and len(kept) <= 260


def test_a_trace_shows_each_chains_own_draws(hospitals):
    (axes,) = lw.plots.trace(hospitals, "theta[3]").axes
    for chain, line in enumerate(axes.collections[0].get_segments()):
        assert np.array_equal(line[:, 1], hospitals["theta"][chain, line[:, 0].astype(int) - 1, 2])
    assert chain == 3


def test_ranks_separate_chains_that_differ_and_not_chains_that_tie():
    apart = rank_counts(np.arange(400.0).reshape(2, 200))
    assert apart.tolist() == [[20] * 10 + [0] * 10, [0] * 10 + [20] * 10]
    assert stats.chisquare(rank_counts(np.zeros((4, 1000)))[0]).pvalue > 0.01


def test_pairs_mark_exactly_the_divergent_draws(funnel):
    (axes,) = lw.plots.pairs(funnel, ["v", "x[1]"]).axes
    divergent = funnel.to_arviz().sample_stats["diverging"].to_numpy()
    assert np.array_equal(axes.lines[1].get_xdata(), funnel["v"][divergent])


def test_a_forest_across_fits_shows_each_fits_medians(hospitals, separate_hospitals):
    fits = {"pooled": hospitals, "_separate": separate_hospitals}
    made = lw.plots.forest(fits, "theta")
    assert [text.get_text() for text in made.legends[0].get_texts()] == list(fits)
    for shown, fit in zip(points_of(made.axes[0]), fits.values(), strict=True):
        assert np.allclose(shown, np.median(fit["theta"], axis=(0, 1)))


def test_one_quantity_across_fits_has_a_box_for_each(hospitals, separate_hospitals):
    (axes,) = lw.plots.box({"pooled": hospitals, "separate": separate_hospitals}, "theta[1]").axes
    assert rows_of(axes) == ["pooled", "separate"] and axes.get_xlabel() == "theta[1]"
    edges = axes.collections[0].get_paths()[1].vertices[:2, 0]
    assert edges == pytest.approx(stats.beta(42, 103).ppf([0.25, 0.75]), abs=0.004)


def test_a_long_array_names_only_its_extremes(sample):
    fit = sample("model { for (i in 1:200) { x[i] ~ dnorm(i, 100) } }", draws=200)
    rows = rows_of(lw.plots.forest(fit, "x").axes[1])
    assert (rows[0], rows[10], rows[-1]) == ("x[200]", "(180 others)", "x[1]")
    with pytest.raises(lw.ModelError, match="200 quantities"):
        lw.plots.trace(fit, "x")


def test_a_node_that_was_not_monitored_can_be_plotted(sample):
    fit = sample("model { a ~ dnorm(0, 1)\n b <- a + 10 }", monitor="a", draws=500)
    assert points_of(lw.plots.forest(fit, "b").axes[0])[0][0] == pytest.approx(10, abs=0.1)


@pytest.mark.parametrize(
    ("names", "message"), [("thta", "theta"), ("theta[13]", r"no theta\[13\]"), ([], "No quantity")]
)
def test_a_wrong_name_is_explained(hospitals, names, message):
    with pytest.raises(lw.ModelError, match=message):
        lw.plots.forest(hospitals, names)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("plot", lw.plots.__all__)
def test_every_plot_shows_in_a_notebook_whatever_its_labels(awkward, plot):
    assert getattr(lw.plots, plot)(awkward[0])._repr_png_().startswith(b"\x89PNG")
