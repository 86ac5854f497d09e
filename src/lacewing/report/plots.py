"""The plots of a report, as matplotlib figures: `lw.plots.trace(fit, "beta")`."""

from lacewing.report.chain_plots import pairs, rank, trace
from lacewing.report.density_plots import density, prior_posterior
from lacewing.report.interval_plots import box, forest
from lacewing.report.predictive_plots import observed_predicted, predictive

__all__ = [
    "box",
    "density",
    "forest",
    "observed_predicted",
    "pairs",
    "predictive",
    "prior_posterior",
    "rank",
    "trace",
]
