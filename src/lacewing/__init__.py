"""Runs BUGS, JAGS and Stan programs on native code, and says whether to trust the answer."""

from typing import TYPE_CHECKING

from lacewing.errors import ConvergenceWarning, ModelError
from lacewing.version import VERSION

if TYPE_CHECKING:
    from lacewing.model import Fit, Model, load

__version__ = VERSION
__all__ = ["ConvergenceWarning", "Fit", "Model", "ModelError", "load"]


def __getattr__(name: str) -> object:
    """The engine loads on first use, so that `lacewing --help` need not wait for it."""
    if name not in __all__:
        raise AttributeError(f"module 'lacewing' has no attribute {name!r}")
    from lacewing import model

    return getattr(model, name)
