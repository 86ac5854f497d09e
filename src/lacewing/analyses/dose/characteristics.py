"""How each design behaves when the true rates are known."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from lacewing.analyses.dose.advice import Designs
from lacewing.analyses.dose.trials import Outcome, Protocol
from lacewing.model.progress import Progress
from lacewing.posterior.draws import Flags, Floats

_TRIALS_IN_A_BATCH = 5_000

Outcomes = dict[tuple[str, str], Outcome]
"""By scenario and design."""


def simulate(
    designs: Designs,
    scenarios: Mapping[str, Floats],
    trials: int,
    seed: int,
    progress: Progress,
) -> Outcomes:
    """Every design meets the same patients, so that their differences are less noisy."""
    random, totals = np.random.default_rng(seed), Outcomes()
    progress.begin("Simulating trials", trials * len(scenarios))
    for start in range(0, trials, _TRIALS_IN_A_BATCH):
        count = min(_TRIALS_IN_A_BATCH, trials - start)
        tolerances = random.random((count, designs.protocol.max_patients))
        for scenario, truth in scenarios.items():
            for name, design in designs.by_name.items():
                new = design.outcome(truth, tolerances)
                old = totals.get((scenario, name))
                totals[scenario, name] = _pooled(old, new, count / (start + count)) if old else new
            progress.advance(count)
    return totals


def _pooled(old: Outcome, new: Outcome, weight: float) -> Outcome:
    selected, treated, toxic = (a + weight * (b - a) for a, b in zip(old[:3], new[:3], strict=True))
    return Outcome(selected, treated, toxic, old.trials + new.trials)


def right_choices(truth: Floats, protocol: Protocol) -> Flags:
    """Over the doses and then none: those nearest the target, or none if all are too toxic."""
    distances, none = abs(truth - protocol.target), truth.min() > protocol.limit
    return np.append((distances < distances.min() + 1e-9) & ~none, none)


def overall(
    outcomes: Outcomes, scenarios: Mapping[str, Floats], protocol: Protocol
) -> pd.DataFrame:
    rows = []
    for (scenario, design), outcome in outcomes.items():
        truth = scenarios[scenario]
        correct = min(outcome.selected[right_choices(truth, protocol)].sum(), 1)
        too_toxic = truth > protocol.limit
        rows.append(
            {
                "scenario": scenario,
                "design": design,
                "correct": correct,
                "correct_mcse": np.sqrt(correct * (1 - correct) / outcome.trials),
                "too_toxic": outcome.selected[:-1][too_toxic].sum(),
                "no_dose": outcome.selected[-1],
                "patients": outcome.treated.sum(),
                "toxicities": outcome.toxic.sum(),
                "overdosed": outcome.treated[too_toxic].sum(),
            }
        )
    return pd.DataFrame(rows)


def by_dose(
    outcomes: Outcomes, scenarios: Mapping[str, Floats], protocol: Protocol
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "scenario": scenario,
            "design": design,
            "dose": label,
            "truth": scenarios[scenario][k],
            "selected": outcome.selected[k],
            "patients": outcome.treated[k],
            "toxicities": outcome.toxic[k],
        }
        for (scenario, design), outcome in outcomes.items()
        for k, label in enumerate(protocol.labels)
    )
