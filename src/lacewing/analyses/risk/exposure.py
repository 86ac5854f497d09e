"""A scenario's risks. Variability is worked out within each draw, and the draws are uncertainty."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from lacewing.analyses.risk.curves import Curves, poisson_limit, rising_to
from lacewing.analyses.risk.program import Constants
from lacewing.analyses.risk.scenarios import Scenario
from lacewing.analyses.risk.variability import SCORES, WEIGHTS, gamma_quantiles, log10_of, total
from lacewing.posterior.draws import Floats

PERCENTILES = (5, 50, 95)
_YEARS = 2_000


@dataclass(frozen=True)
class Exposure:
    """Each array has a row for each draw.

    Attributes:
        log10_doses: Quantiles over events.
        event_risks: At those doses.
        further_removal: The log10 removal that brings the yearly risk to the target.
    """

    scenario: Scenario
    log10_doses: Floats
    event_risks: Floats
    further_removal: Floats

    @property
    def event_risk(self) -> Floats:
        return self.event_risks @ WEIGHTS

    @property
    def yearly_risk(self) -> Floats:
        return self._over_a_year(self.event_risk)

    @property
    def possible_yearly_risk(self) -> Floats:
        """With no event riskier than the chance of swallowing an organism."""
        capped = np.minimum(self.event_risks, poisson_limit(self.log10_doses))
        return self._over_a_year(capped @ WEIGHTS)

    def _over_a_year(self, event_risk: Floats) -> Floats:
        """The mean of 1 - Π(1 - P), for independent events."""
        return np.asarray(-np.expm1(-self.scenario.events * _hazard(event_risk)))

    def event_percentiles(self) -> Floats:
        scores = special.ndtri(np.divide(PERCENTILES, 100))
        logs = log10_of(self.event_risks)
        return np.asarray(10 ** np.array([np.interp(scores, SCORES, row) for row in logs]))

    def yearly_percentiles(self, random: np.random.Generator) -> Floats:
        """Over simulated years, which all draws share so that their noise is not uncertainty."""
        times_met = random.multinomial(self.scenario.events, WEIGHTS, _YEARS)
        hazards = _hazard(self.event_risks) @ times_met.T.astype(float)
        ranks = [each * _YEARS // 100 for each in PERCENTILES]
        return np.asarray(-np.expm1(-np.sort(hazards, axis=1)[:, ranks]))


def _hazard(risk: Floats) -> Floats:
    return np.asarray(-np.log1p(-np.minimum(risk, 1 - 1e-16)))


def event_risk_for(yearly_risk: float, events: int) -> float:
    return float(-np.expm1(np.log1p(-yearly_risk) / events))


def monitored_concentration(constants: Constants) -> Floats | None:
    """Quantiles of its log10. Poisson counts from a gamma concentration are negative binomial."""
    if "mean_concentration" in constants:
        shape = constants["concentration_shape"]
        return log10_of(gamma_quantiles(shape) * (constants["mean_concentration"] / shape)[:, None])
    if "median_concentration" in constants:
        centre, spread = np.log10(constants["median_concentration"]), constants["concentration_sd"]
        return np.asarray(centre[:, None] + spread[:, None] * SCORES)
    return None


def exposures(scenarios: list[Scenario], curves: Curves) -> list[Exposure]:
    monitored = monitored_concentration(curves.constants) if scenarios else None
    return [_exposure(each, curves, monitored) for each in scenarios]


def _exposure(scenario: Scenario, curves: Curves, monitored: Floats | None) -> Exposure:
    source = monitored if scenario.concentration is None else log10_of(scenario.concentration)
    assert source is not None
    terms = [source, log10_of(scenario.volume / scenario.recovery)]
    terms += [-each for each in scenario.removals]
    if scenario.time is not None:
        terms.append(-curves.constants["die_off_rate"][:, None] * scenario.time)
    doses = total(terms)
    allowed = np.array([[event_risk_for(scenario.target, scenario.events)]])
    shift = rising_to(lambda x: (curves.probability(doses + x) @ WEIGHTS)[:, None], allowed)
    risks = curves.probability(doses)
    return Exposure(scenario, np.broadcast_to(doses, risks.shape), risks, -shift[:, 0])
