"""Stan's built-in operators, functions and distributions. Importing this registers them all."""

from lacewing.stan.library import (  # noqa: F401
    construction,
    covariances,
    decompositions,
    elementary,
    operators,
    products,
    reductions,
    slicing,
)
from lacewing.stan.library.unsupported import NOT_SUPPORTED

__all__ = ["NOT_SUPPORTED"]
