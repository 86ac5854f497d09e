"""What follows a fit: predictions, checks and comparisons, all from the program as written."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lacewing.checks.comparison import Comparison, compare
    from lacewing.checks.criteria import Criterion, Dic, dic, waic
    from lacewing.checks.cross_validation import kfold, loo
    from lacewing.checks.observed import Observations
    from lacewing.checks.pointwise import log_likelihood, observations
    from lacewing.checks.prediction import Prediction, predict, prior_predict
    from lacewing.checks.tail_areas import mid_p

__all__ = [
    "Comparison",
    "Criterion",
    "Dic",
    "Observations",
    "Prediction",
    "compare",
    "dic",
    "kfold",
    "log_likelihood",
    "loo",
    "mid_p",
    "observations",
    "predict",
    "prior_predict",
    "waic",
]

_NAMES = {
    "comparison": "Comparison compare",
    "criteria": "Criterion Dic dic waic",
    "cross_validation": "kfold loo",
    "observed": "Observations",
    "pointwise": "log_likelihood observations",
    "prediction": "Prediction predict prior_predict",
    "tail_areas": "mid_p",
}


def __getattr__(name: str) -> Any:
    for module, names in _NAMES.items():
        if name in names.split():
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
