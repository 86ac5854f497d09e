"""Runs BUGS, JAGS and Stan programs on native code, and says whether to trust the answer."""

import importlib
from typing import TYPE_CHECKING, Any

from lacewing.analyses.registry import ANALYSES
from lacewing.errors import ConvergenceWarning, ModelError
from lacewing.version import VERSION

if TYPE_CHECKING:
    from lacewing.model import Fit, Model, load

__version__ = VERSION

_NAMES = {
    "model": "Fit Model export load open resume",
    "data": "Table read_table",
    "checks": "compare dic kfold log_likelihood loo mid_p observations predict prior_predict waic",
    "checks.exceedance": "exceedance",
    "checks.other_priors": "other_priors",
    "checks.power_scaling": "power_scaling",
    "analyses.result": "Result",
    "analyses.mapping": "map_side_by_side map_values",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()} | {
    name.replace("-", "_"): f"analyses.{entry.module}" for name, entry in ANALYSES.items()
}
__all__ = ["ConvergenceWarning", "Fit", "Model", "ModelError", "load"]


def __getattr__(name: str) -> Any:
    """Each part loads on first use, so that `lacewing --help` need not wait for the engine."""
    if name == "plots":
        return importlib.import_module("lacewing.report.plots")
    if name not in _HOMES:
        raise AttributeError(f"module 'lacewing' has no attribute {name!r}")
    return getattr(importlib.import_module(f"lacewing.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*__all__, *_HOMES, "plots"})
