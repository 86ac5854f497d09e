"""Divides the observations among folds."""

from __future__ import annotations

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from lacewing.checks.observed import Observations
from lacewing.data import number_levels
from lacewing.errors import ModelError
from lacewing.ir.ops import Values
from lacewing.model.program import Program

_USUAL_FOLDS, _MOST_GROUPS_ALONE, MOST_FOLDS = 5, 20, 1_000


def chosen_folds(
    observations: Observations,
    program: Program,
    k: int | None,
    by: str | ArrayLike | None,
    folds: str | ArrayLike | None,
    seed: int,
) -> Values:
    """Each observation's fold, from 0."""
    if folds is not None and (k is not None or by is not None):
        raise ModelError("folds", "given folds leave nothing for k or by to decide.")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise ModelError("seed", f"it must be a whole number, zero or more, not {seed!r}.")
    option, given = ("by", by) if folds is None else ("folds", folds)
    groups = np.arange(len(observations))
    if given is not None:
        groups = _groups(observations, program, option, given)
    count, unit = int(groups.max()) + 1, "observation" if given is None else "group"
    if count < 2:
        raise ModelError(None, f"There is only one {unit}, so nothing can be held out.")
    if k is None:
        is_each = folds is not None or (by is not None and count <= _MOST_GROUPS_ALONE)
        k = count if is_each else min(_USUAL_FOLDS, count)
    if not (isinstance(k, Integral) and 2 <= k <= min(count, MOST_FOLDS)):
        problem = f"The number of folds must be from 2 to {min(count, MOST_FOLDS):,}, not {k!r}"
        raise ModelError(None, f"{problem}: there are {count:,} {unit}s.")
    if k == count:
        return groups
    # Dealt from the largest group to the smallest, so that the folds have like sizes.
    order = np.random.default_rng(seed).permutation(count)
    order = order[np.argsort(-np.bincount(groups)[order], kind="stable")]
    rounds, seats = np.divmod(np.arange(count), k)
    dealt = np.empty(count, np.int64)
    dealt[order] = np.where(rounds % 2, k - 1 - seats, seats)
    return np.asarray(dealt[groups])


def _groups(
    observations: Observations, program: Program, option: str, given: str | ArrayLike
) -> Values:
    if isinstance(given, str):
        labels = along_observations(observations, given, _column(observations, program, given))
    elif (labels := np.asarray(given)).shape != (len(observations),):
        problem = f"there are {len(observations):,} observations, but {labels.size:,} labels."
        raise ModelError(option, problem, "Give one for each, in the order of observations(fit).")
    if (is_gap := (labels != labels) | np.equal(labels.astype(object), None)).any():  # type: ignore[call-overload]
        raise ModelError(option, f"{observations.names[is_gap.argmax()]} has no group.")
    return np.unique(labels.astype(str) if labels.dtype == object else labels, return_inverse=True)[
        1
    ]


def _column(observations: Observations, program: Program, name: str) -> Values | None:
    """None for the outcome's own name, which groups it by row."""
    if any(variable.name == name for variable in observations.variables):
        return None
    data, titles = program.translation.data, program.titles or {}
    name = next((key for key in data.arrays if titles.get(key) == [name]), name)
    try:
        return number_levels(data, name)[0]
    except ModelError as error:
        advice = "A saved fit keeps only the columns that it reads: name the file with --table."
        raise ModelError(None, error.problem, f"{error.advice} {advice}".strip()) from None


def along_observations(observations: Observations, name: str, column: Values | None) -> Values:
    """From a column that runs along the outcome's rows."""
    labels = np.empty(len(observations))
    for variable in observations.variables:
        subscripts = observations.subscripts(variable)[0]
        if column is None:
            own = subscripts[0]
        elif column.ndim and column.shape == variable.shape[: column.ndim]:
            own = column[tuple(subscripts[: column.ndim])]
        elif column.ndim == 1 and len(column) in variable.shape:
            own = column[subscripts[variable.shape.index(len(column))]]
        else:
            size = " by ".join(map(str, variable.shape)) or "1"
            problem = f"{name} has {column.size:,} values, which do not match {variable.name}"
            raise ModelError(None, f"{problem}, whose size is {size}.", "Give one for each row.")
        labels[observations.of_variable(variable)] = own
    return labels
