"""Importing this registers every distribution and function."""

from lacewing.bugs import (  # noqa: F401
    array_functions,
    distribution_functions,
    functions,
    reliability,
    scalar_distributions,
    vector_distributions,
)

distribution_functions.register()
