"""The program of a choice model, and its maximum likelihood on complete data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lacewing.analyses.choice.imputation import Imputation
from lacewing.analyses.choice.survey import Survey
from lacewing.analyses.choice.utilities import Terms
from lacewing.analyses.maximum_likelihood import highest_point, information
from lacewing.analyses.priors import Prior, chosen_priors, parse_prior
from lacewing.analyses.programs import Specification, render
from lacewing.errors import ModelError
from lacewing.posterior.draws import Floats

_IMPUTATION_PRIORS = {
    "imputation_level": parse_prior("normal(0, 20)"),
    "imputation_slope": parse_prior("normal(0, 2.5)"),
    "imputation_sd": parse_prior("normal(0, 1)", lower=0),
}
_REACH = 200.0  # in utility, for one sd of a term
_FLAT = 1e-3  # the information, in those units, about a direction that the data do not bound


@dataclass(frozen=True)
class Peak:
    """`unbounded` marks the coefficients along which the likelihood rises for ever."""

    coefficients: Floats
    information: Floats
    log_likelihood: float
    unbounded: list[int]

    @property
    def errors(self) -> Floats:
        scale = np.sqrt(np.diag(self.information))
        covariance = np.linalg.inv(self.information / np.outer(scale, scale))
        return np.asarray(np.sqrt(np.diag(covariance)) / scale)


def _choices(survey: Survey, x: Floats, centre: Floats, axes: Floats) -> dict[str, Any]:
    return {
        "N": len(survey.first),
        "R": len(x),
        "K": x.shape[1],
        "first": survey.first + 1,
        "offered": survey.offered,
        "chosen": np.flatnonzero(survey.chosen) - survey.first + 1,
        "x": np.nan_to_num(x),
        "centre": centre,
        "axes": axes,
    }


def most_likely(survey: Survey, x: Floats) -> Peak:
    within, start = survey.within(x), np.zeros(x.shape[1])
    root = np.asarray(np.linalg.qr(within / np.sqrt(len(x)), mode="r"))
    axes = np.linalg.inv(root)
    program = render("choice/model.stan", priors=[], incomplete=False, times=[])
    model = Specification(program, _choices(survey, within, start, axes)).model()
    point = highest_point(model, start, _REACH)
    curvature = information(model, point)
    sizes, directions = np.linalg.eigh(curvature)
    loose = abs(axes @ directions[:, sizes < _FLAT]) * within.std(axis=0)[:, None]
    unbounded = np.flatnonzero((loose > 0.05 * loose.max(axis=0)).any(axis=1)).tolist()
    # The engine leaves out constants, so this is measured from equal shares.
    gain = model.log_density_gradient(point)[0] - model.log_density_gradient(start)[0]
    log_likelihood = gain - float(np.log(survey.offered).sum())
    return Peak(axes @ point, root.T @ curvature @ root, log_likelihood, unbounded)


def specification_of(
    survey: Survey,
    terms: Terms,
    imputation: Imputation,
    peak: Peak,
    defaults: Mapping[str, Prior],
    stated: Mapping[str, str],
    time_and_cost: tuple[Sequence[int], int],
) -> Specification:
    groups, (times, cost) = imputation.groups, time_and_cost
    shared = dict(_IMPUTATION_PRIORS) if groups else {}
    if not imputation.predictors:
        shared.pop("imputation_slope", None)
    chosen = chosen_priors({**defaults, **shared}, stated)
    for name, prior in chosen.items():
        if prior.stan_bounds and name != "imputation_sd":
            problem = f"the prior of {name} must allow any value, as normal or student_t does."
            raise ModelError("--prior", problem)
    priors = [chosen[name] for name in terms.names]
    data = _choices(survey, imputation.known, *_round_axes(peak, priors))
    monitor, labels = ["coefficient", *shared], {"coefficient": [terms.names]}
    if times:
        monitor.append("value_of_time")
        labels["value_of_time"] = [[terms.names[k] for k in times]]
    inits = None
    if groups:
        data |= _imputation_data(imputation)
        names = [each.name for each in groups]
        labels |= {name: [names] for name in shared}
        start = {
            "imputation_level": [each.fitted[0] for each in groups],
            "imputation_sd": np.clip(
                [each.sd for each in groups], *_inside(chosen["imputation_sd"])
            ),
        }
        if imputation.predictors:
            labels["imputation_slope"].append(imputation.predictors)
            start["imputation_slope"] = np.array([each.fitted[1:] for each in groups])
        inits = [start]
    program = render(
        "choice/model.stan",
        priors=priors,
        shared=chosen,
        incomplete=bool(groups),
        has_predictors=bool(imputation.predictors),
        times=[k + 1 for k in times],
        cost=cost + 1,
    )
    return Specification(program, data, monitor, labels, inits)


def _inside(prior: Prior) -> tuple[float, float]:
    return prior.limits[0] * 1.001, prior.limits[1] * 0.999


def _round_axes(peak: Peak, priors: list[Prior]) -> tuple[Floats, Floats]:
    """From a normal approximation. Each family's last two arguments are a location and a scale."""
    means, sds = np.transpose([each.arguments[-2:] for each in priors])
    precision = peak.information * np.outer(sds, sds) + np.eye(len(sds))
    pull = sds * (peak.information @ (peak.coefficients - means))
    axes = np.linalg.inv(np.linalg.cholesky(precision)).T
    return means + sds * (axes @ (axes.T @ pull)), sds[:, None] * axes


def _imputation_data(imputation: Imputation) -> dict[str, Any]:
    groups = imputation.groups
    data: dict[str, Any] = {
        "G": len(groups),
        "attribute": [each.column + 1 for each in groups],
        "seen_before": np.cumsum([0, *(len(each.seen_log) for each in groups)]),
        "blanks_before": np.cumsum([0, *(len(each.rows) for each in groups)]),
        "seen_log": imputation.joined("seen_log"),
        "blank_row": imputation.joined("rows") + 1,
    }
    if imputation.predictors:
        data["P"] = len(imputation.predictors)
        data |= {part: imputation.joined(part) for part in ("seen_z", "blank_z")}
    return data
