"""The plots of a report, as matplotlib figures: `lw.plots.trace(fit, "beta")`."""

from lacewing.report.chain_plots import pairs, rank, trace
from lacewing.report.density_plots import density
from lacewing.report.interval_plots import box, forest

__all__ = ["box", "density", "forest", "pairs", "rank", "trace"]
