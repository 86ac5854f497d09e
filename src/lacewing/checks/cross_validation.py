"""How well a model predicts observations that it has not seen: leave-one-out, and K-fold."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from concurrent.futures import Executor
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from lacewing.checks.criteria import Criterion, moments_of, notes_on, variances_of
from lacewing.checks.folds import chosen_folds
from lacewing.checks.own_effects import integrated, own_effects
from lacewing.checks.pointwise import Pointwise, cautions_of, pointwise
from lacewing.checks.refits import HeldOut, Refits, refit_seconds
from lacewing.checks.smoothing import by_blocks, leave_one_out, most_trusted_k
from lacewing.errors import ConvergenceWarning, ModelError, listed
from lacewing.ir.ops import Values
from lacewing.model import Fit
from lacewing.model.executors import run_all
from lacewing.model.fit import HasFit, fit_of

REFITTING_SECONDS = 60.0  # by an estimate of the work, never by a clock
_WORTH_INTEGRATING = 0.3  # as a Pareto k, once some observation has failed
_LARGEST_HELD_OUT_ERROR = 0.3
_FEWEST_DRAWS = 100
_NOT_DERIVED = (
    "The program's log_lik does not match the observations of its model block one for one, so "
    "none can be left out of a refit."
)


def _some(found: Pointwise, numbers: Sequence[int] | Values) -> str:
    return listed([found.observations.names[number] for number in numbers], 5)


def loo(
    fit: Fit | HasFit, *, refit: int | None = None, executor: Executor | None = None
) -> Criterion:
    """Leave-one-out cross-validation, by Pareto-smoothed importance sampling.

    An observation's own discrete unknown is summed out. Where importance sampling fails, its own
    continuous unknown is integrated out and, failing that, the model is fitted again without it.

    Args:
        refit: The most observations to refit, worst first. By default, as many as about a minute
            of processor time allows. The result is not `trusted` while any that failed remains.
        executor: Where refits run: threads by default, or any executor or Dask client.
    """
    if refit is not None and not (isinstance(refit, Integral) and refit >= 0):
        raise ModelError("refit", f"it must be a whole number, zero or more, not {refit!r}.")
    found = pointwise(fit := fit_of(fit))
    if found.graph.cuts:
        problem = "with a cut, importance sampling cannot tell what leaving out a value would do."
        raise ModelError(found.graph.cuts[0].span, problem, "Use kfold, which refits.")
    if (draws := found.replay.shape[0] * found.replay.shape[1]) < _FEWEST_DRAWS:
        raise ModelError(None, f"LOO needs {_FEWEST_DRAWS} draws, and the fit has {draws}.")
    parts = [by_blocks(_figures, values) for _, values in found.chunks()]
    elpd, errors, k, fitted, _ = figures = np.concatenate(parts, axis=1)
    found.moments = figures[3:]  # which saves WAIC and K-fold a pass over the draws
    limit = most_trusted_k(draws)
    method = np.full(len(elpd), "importance sampling", object)
    notes, cautions = notes_on(found), cautions_of(fit)
    for discrete in (True, False):
        if discrete or not (k <= limit).all():
            notes += _integrate(found, discrete, figures, method)
    failed = np.flatnonzero(~(k <= limit))
    failed = failed[np.argsort(-k[failed], kind="stable")]
    if len(failed) and found.is_derived:
        most = int(REFITTING_SECONDS / refit_seconds(fit)) if refit is None else int(refit)
        if len(chosen := failed[:most]):
            folds = np.full(len(elpd), -1)
            folds[chosen] = np.arange(len(chosen))
            results = _refitted(fit, folds, executor)
            cautions += _cautions_on(found, results)
            for result in (each for each in results if not np.isnan(each.elpd).any()):
                elpd[result.numbers], errors[result.numbers] = result.elpd, result.errors
                method[result.numbers] = "refit"
            notes.append(f"The model was fitted again without each of {_some(found, chosen)}.")
        failed = failed[most:]
    if len(failed):
        needed = len(failed) + int((method == "refit").sum())
        advice = f"Allow more refits (--refit {needed}), or use K-fold."
        cautions.append(
            f"Importance sampling fails (Pareto k over {limit:.2g}) for {len(failed):,} of "
            f"{len(k):,} observations that were not refitted: {_some(found, failed)}. LOO may "
            f"flatter this model. {advice if found.is_derived else _NOT_DERIVED}"
        )
        warnings.warn(cautions[-1], ConvergenceWarning, stacklevel=2)
    columns = {"elpd": elpd, "p": fitted - elpd, "mcse": errors, "pareto_k": k, "method": method}
    return Criterion("LOO", found.observations, columns, notes, cautions)


def _figures(block: Values) -> Values:
    return np.vstack([leave_one_out(block), variances_of(block)])


def _integrate(found: Pointwise, discrete: bool, figures: Values, method: Values) -> list[str]:
    """Replaces elpd, its error and k where that helps. A discrete unknown always goes, since a
    state that no draw has met counts in the answer and leaves no trace in k."""
    names, k = [], figures[2]
    limit = most_trusted_k(found.replay.shape[0] * found.replay.shape[1])
    for effects in own_effects(found, discrete):
        is_plain = method == "importance sampling"
        wanted = np.flatnonzero(
            is_plain if discrete else ~(k <= np.where(is_plain, _WORTH_INTEGRATING, limit))
        )
        draws = int(np.clip((4e7 if discrete else 4e5) / max(len(wanted), 1), 1_000, 20_000))
        replay, absent = found.replay.thinned(draws), np.zeros(len(k), bool)
        for numbers, values in integrated(found, effects, wanted, replay, absent):
            new = by_blocks(leave_one_out, values)[:3]
            is_better = discrete | ~(k[numbers] <= new[2])
            figures[:3, numbers[is_better]] = new[:, is_better]
            method[numbers[is_better]] = (
                f"{effects.name} {'summed' if discrete else 'integrated'} out"
            )
            names += [effects.name] * bool(is_better.any())
    verb = "summed" if discrete else "integrated"
    return [
        f"For {int((method == f'{name} {verb} out').sum()):,} observations, their own {name} was "
        f"{verb} out."
        for name in dict.fromkeys(names)
    ]


def _refitted(fit: Fit, folds: Values, executor: Executor | None) -> list[HeldOut]:
    refits = Refits(fit, folds)
    return run_all(Refits.without, [(refits, k) for k in range(folds.max() + 1)], executor)


def _cautions_on(found: Pointwise, results: list[HeldOut]) -> list[str]:
    cautions = []
    if troubled := [result for result in results if result.trouble]:
        cautions.append(
            f"{len(troubled)} of {len(results)} refits cannot be trusted, such as the one without "
            f"{_some(found, troubled[0].numbers)}: {troubled[0].trouble}"
        )
    rough = np.concatenate(
        [r.numbers[~(r.errors <= _LARGEST_HELD_OUT_ERROR)] for r in results if not r.trouble]
        or [np.empty(0, int)]
    )
    if len(rough):
        cautions.append(
            f"The held-out density of {_some(found, rough)} rests on a few draws, so it is "
            "probably too low. The other data say little about it, or contradict it."
        )
    for caution in cautions:
        warnings.warn(caution, ConvergenceWarning, stacklevel=3)
    return cautions


def kfold(
    fit: Fit | HasFit,
    k: int | None = None,
    *,
    by: str | ArrayLike | None = None,
    folds: str | ArrayLike | None = None,
    seed: int = 0,
    executor: Executor | None = None,
) -> Criterion:
    """K-fold cross-validation. Each observation is scored by a fit that did not see its fold.

    Args:
        k: How many folds: 5 by default, or one for each group if there are no more than 20.
        by: Groups that stay together: the name of a column of the data, or a label for each
            observation.
        folds: The folds themselves, given in the same way.
        seed: Decides the split, so that fits of the same data get the same folds.
        executor: Where refits run: threads by default, or any executor or Dask client.
    """
    found = pointwise(fit := fit_of(fit))
    if not found.is_derived:
        raise found.terms.refusal or ModelError(None, _NOT_DERIVED)
    numbers = chosen_folds(found.observations, fit.run.program, k, by, folds, seed)
    cautions = cautions_of(fit)
    results = _refitted(fit, numbers, executor)
    elpd, errors = np.empty((2, len(numbers)))
    for result in results:
        elpd[result.numbers], errors[result.numbers] = result.elpd, result.errors
    columns = {"elpd": elpd, "p": moments_of(found)[0] - elpd, "mcse": errors, "fold": numbers + 1}
    cautions += _cautions_on(found, results)
    return Criterion(f"{len(results)}-fold", found.observations, columns, notes_on(found), cautions)
