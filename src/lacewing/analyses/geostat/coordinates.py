"""The coordinates in which a field is sampled. They change the speed, and never the posterior.

Near their mode, the counts at a site say as much as one normal reading would. One basis then makes
both the field's prior and those readings independent, so each of its coefficients has a normal
posterior, given the other unknowns, by which the program standardises it. That holds at one value
of the nugget's sd. Other values change each site's noise differently, so they are met site by site.
"""

import numpy as np
from scipy import linalg, optimize, special

from lacewing.analyses.geostat.correlation import Neighbourhoods, among
from lacewing.ir.ops import Values

_NEWTON_STEPS = 12
_ROUNDS = 2


def coordinates(
    near: Neighbourhoods, site: Values, x: Values, cases: Values, trials: Values, has_nugget: bool
) -> dict[str, Values]:
    """For one class against the uninfected. `x` has a column of ones, then the covariates."""
    size = len(near.points)
    sigma, phi, tau = 1.0, float(np.sqrt(np.prod(near.limits))), 0.3 * has_nugget
    for rounds_left in reversed(range(_ROUNDS)):
        correlations = among(near.distances, phi, near.smoothness)
        covariance = sigma**2 * correlations + tau**2 * np.eye(size)
        reading, information, site_x, beta = _readings(covariance, site, x, cases, trials)
        root = 1 / np.sqrt(1 / information + tau**2)
        spectrum, turn = linalg.eigh(root[:, None] * correlations * root, driver="evd")
        basis, dual = turn / root[:, None], turn.T * root
        precisions = [((near.whitener(w) @ basis) ** 2).sum(axis=0) for w in near.weights_at_nodes]
        log_spectrum, residual = near.series(-np.log(precisions)), dual @ (reading - site_x @ beta)
        if rounds_left:
            noises = dual**2 @ (1 / information), has_nugget * (dual**2).sum(axis=1)
            sigma, phi, tau = _likeliest(residual, log_spectrum, *noises, near.limits)
            tau *= has_nugget
    signal = sigma**2 * spectrum.clip(1e-12)
    precision = dual.T**2 @ (1 / (1 + signal))  # of each reading, given all the others
    return {
        "basis": basis.astype(np.float32),  # any basis is exact, and this is read twice as fast
        "log_spectrum": log_spectrum,
        "mode_reading": dual @ reading,
        "mode_x": dual @ site_x,
        "reading": reading,
        "information": information,
        "site_x": site_x,
        "usual_tau": np.array(tau),
        "surprise": dual.T @ (residual / (1 + signal)) / precision,
        "doubt": (1 / precision - root**-2).clip(0) / np.exp(np.log(signal).mean()),
    }


def _readings(
    covariance: Values, site: Values, x: Values, cases: Values, trials: Values
) -> tuple[Values, Values, Values, Values]:
    """Each site's reading, its precision and covariates, and the coefficients, all at the mode."""
    size = len(covariance)
    beta, field = np.zeros(x.shape[1]), np.zeros(size)
    beta[0] = special.logit((cases.sum() + 0.5) / (trials.sum() + 1))
    for _ in range(_NEWTON_STEPS):
        chance = special.expit(x @ beta + field[site])
        weight, score = trials * chance * (1 - chance) + 1e-3, cases - trials * chance
        information = np.bincount(site, weight, size)
        sums = np.stack([np.bincount(site, weight * c, size) for c in x.T], 1)
        site_x = sums / information[:, None]
        reading = site_x @ beta + field + np.bincount(site, score, size) / information
        factor = linalg.cho_factor(covariance + np.diag(1 / information))
        within, between = x - site_x[site], linalg.cho_solve(factor, site_x)
        curvature = (
            site_x.T @ between + within.T @ (weight[:, None] * within) + np.eye(len(beta)) / 9
        )
        pull = between.T @ reading + within.T @ (weight * (within @ beta) + score)
        beta_step = np.linalg.solve(curvature, pull) - beta
        left = reading - site_x @ (beta + beta_step)
        field_step = covariance @ linalg.cho_solve(factor, left) - field
        longest = abs(x @ beta_step + field_step[site]).max()
        if longest < 0.02:
            break
        damping = min(1, 1.5 / longest)
        beta, field = beta + damping * beta_step, field + damping * field_step
    return reading, information, site_x, beta


def _likeliest(
    residual: Values,
    log_spectrum: Values,
    noise: Values,
    nugget: Values,
    limits: tuple[float, float],
) -> tuple[float, float, float]:
    """Sigma, phi and tau, as the modes' readings have them, held gently to moderate values."""

    def cost(point: Values) -> float:
        log_sigma, position, log_tau = point
        spectrum = np.polynomial.chebyshev.chebval(position, log_spectrum.T)
        variance = np.exp(2 * log_sigma + spectrum) + noise + np.exp(2 * log_tau) * nugget
        penalty = log_sigma**2 + (3 * position) ** 2 + (log_tau + 1) ** 2
        return float((np.log(variance) + residual**2 / variance).sum() + penalty)

    best = optimize.minimize(cost, [0, 0, -1], bounds=[(-3, 2), (-0.9, 0.9), (-4, 1)]).x
    phi = limits[0] * (limits[1] / limits[0]) ** ((best[1] + 1) / 2)
    return float(np.exp(best[0])), float(phi), float(np.exp(best[2]))
