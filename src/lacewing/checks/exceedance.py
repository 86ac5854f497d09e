"""The probability that a quantity passes a threshold, and whether the run can tell."""

from __future__ import annotations

import math
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from lacewing.checks.pointwise import cautions_of
from lacewing.errors import ModelError
from lacewing.model import Fit
from lacewing.model.fit import HasFit, fit_of
from lacewing.posterior.diagnostics import diagnose_in_chunks
from lacewing.posterior.draws import Floats

if TYPE_CHECKING:
    import pandas as pd

_ERRORS_TO_CALL = 3  # with hundreds of areas, two would miscall several by chance


def exceedance(
    fit: Fit | HasFit,
    name: str,
    above: float | None = None,
    *,
    below: float | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """P(name > above), or P(name < below), for each element of any node.

    The columns are `probability`, its Monte Carlo error `mcse`, `reaches` (it is at least `level`),
    and `too_close`: it is within three errors of `level`, so another run might disagree.
    """
    import pandas as pd

    threshold = below if above is None else above
    if (
        (above is None) == (below is None)
        or not isinstance(threshold, Real)
        or math.isnan(threshold)
    ):
        raise ModelError(None, "Give one threshold, as a number: above=1, or below=1.")
    if not 0 < level < 1:
        raise ModelError(None, f"The level must be between 0 and 1, not {level!r}.")
    cautions_of(fit := fit_of(fit))
    quantities = fit.quantities([name])
    passes = np.less if above is None else np.greater

    def indicators(start: int, stop: int) -> Floats:
        draws = quantities.take(np.arange(start, stop))
        return np.where(np.isnan(draws), np.nan, passes(draws, threshold))

    found = diagnose_in_chunks(indicators, len(quantities), quantities.chains * quantities.length)
    # An estimate of 0 or 1 has no spread of its own, so the error at the level counts too.
    ess = np.fmin(found.ess_bulk, quantities.chains * quantities.length)
    margin = _ERRORS_TO_CALL * np.fmax(found.mcse, np.sqrt(level * (1 - level) / ess))
    columns = {
        "name": quantities.names,
        "probability": found.mean,
        "mcse": found.mcse,
        "reaches": found.mean >= level,
        "too_close": abs(found.mean - level) < margin,
    }
    return pd.DataFrame(columns, index=quantities.names)
