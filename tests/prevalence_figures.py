"""The osteoarthritis table, which the tests hold for one seed and the benchmarks for many."""

import numpy as np

CLUES = ["diagnosis", "medication", "procedure"]
# These are illustrative, and the counts that they go with are unverified.
CLUE_PRIORS = {
    f"{quantity}[{test}]": f"{span} quarter-range"
    for quantity, spans in [
        ("se", [".7-.8", ".7-.8", ".2-.3"]),
        ("sp", [".9-1", ".55-.65", ".9-1"]),
    ]
    for test, span in zip(CLUES, spans, strict=True)
}
# Per cent: the median and 95% interval, in the limit of many people, under illustrative priors.
SUBSETS = {
    "diagnosis": (7.9, 1.3, 12.0),
    "medication": (1.6, 0.1, 6.9),
    "procedure": (3.4, 0.2, 9.6),
    "diagnosis + medication": (11.6, 10.5, 12.8),
    "diagnosis + procedure": (8.2, 6.7, 10.2),
    "medication + procedure": (10.0, 8.4, 12.2),
    "diagnosis + medication + procedure, flat priors": (14.80, 14.47, 15.14),
}


def has_quantiles(draws, figures, rounding=0.0005, ess=1000):
    """Whether the median and 95% limits are within four Monte Carlo errors, and rounding."""
    levels = np.array([0.5, 0.025, 0.975])
    error = 4 * np.sqrt(levels * (1 - levels) / ess)
    low, high = np.quantile(draws, [levels - error, levels + error])
    return bool(((low - rounding <= figures) & (figures <= high + rounding)).all())
