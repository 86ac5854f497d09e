"""Stan's built-in operators, functions and distributions. Importing this registers them all."""

from lacewing.stan.library import (  # noqa: F401
    construction,
    covariances,
    decompositions,
    elementary,
    operators,
    ordering,
    products,
    reductions,
    regression_distributions,
    scalar_distributions,
    slicing,
    solves,
    sparse,
    special,
    unsupported,
    vector_distributions,
)

NOT_SUPPORTED = unsupported.NOT_SUPPORTED | vector_distributions.NOT_SUPPORTED

__all__ = ["NOT_SUPPORTED"]
