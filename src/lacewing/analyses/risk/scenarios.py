"""The scenario file: a row for each way of being exposed."""

from dataclasses import dataclass

import numpy as np

from lacewing.analyses.risk.variability import MEDIAN, parse_varying
from lacewing.data import Table
from lacewing.data.headings import folded
from lacewing.errors import ModelError, did_you_mean, listed
from lacewing.posterior.draws import Floats

_COLUMNS = ("scenario", "volume", "events", "concentration", "recovery", "time", "target", "notes")
_MOST_SCENARIOS, _MOST_LOGS = 100, 30


@dataclass(frozen=True)
class Scenario:
    """What varies from event to event is a table of quantiles."""

    name: str
    volume: Floats
    events: int
    concentration: Floats | None
    recovery: float
    time: Floats | None
    removals: list[Floats]
    target: float


def read_scenarios(
    table: Table, target: float, has_source: bool, has_die_off: bool, notes: list[str]
) -> list[Scenario]:
    removals = [name for name in table.names if "removal" in folded(name)]
    for name in table.names:
        if name not in removals and folded(name) not in _COLUMNS:
            advice = (
                f"{did_you_mean(name, [*_COLUMNS, 'removal'])} The columns may be "
                f"{listed(_COLUMNS)}, and any with the word removal in their name."
            )
            raise ModelError(table.origin, f"A scenario has no {name}.", advice.strip())
    if not 0 < len(table) <= _MOST_SCENARIOS:
        raise ModelError(table.origin, f"There must be 1 to {_MOST_SCENARIOS} scenarios.")
    names = [str(k + 1) for k in range(len(table))]
    names = table.labels("scenario").tolist() if "scenario" in table else names
    events = table.numbers("events", lower=1, upper=100_000, whole=True)
    recoveries, targets = _shares(table, "recovery", 1), _shares(table, "target", target)
    table.labels("volume")  # refuses a blank
    found = []
    for row, name in enumerate(names):
        if name in names[:row]:
            raise table.error(row, "scenario", f"{name} is the name of an earlier scenario.")
        if targets[row] == 1:
            raise table.error(row, "target", "a yearly risk of 1 is no target.")
        volume, concentration, time = (
            _varying(table, row, column) for column in ("volume", "concentration", "time")
        )
        assert volume is not None
        if concentration is None and not has_source:
            advice = "Give --monitoring, or a concentration in the scenario file."
            raise ModelError(table.origin, f"Scenario {name} has no concentration.", advice)
        if concentration is not None and has_source:
            notes.append(f"Scenario {name} uses its own concentration, and not the monitoring.")
        if time is not None and time.any() and not has_die_off:
            problem = "there is a time for die-off, but no experiment to give its rate."
            raise table.error(row, "time", problem, "Give --die-off, or state it as a removal.")
        barriers = [_varying(table, row, column) for column in removals]
        found.append(
            Scenario(
                name,
                volume,
                int(events[row]),
                concentration,
                recoveries[row],
                time if has_die_off else None,
                [each for each in barriers if each is not None],
                targets[row],
            )
        )
    if has_die_off and "time" not in table:
        notes.append("The scenarios have no column called time, so die-off is not counted in them.")
    return found


def _shares(table: Table, column: str, default: float) -> Floats:
    if column not in table:
        return np.full(len(table), float(default))
    values = table.numbers(column, missing=True, lower=1e-15, upper=1)
    return np.where(np.isnan(values), default, values)


def _varying(table: Table, row: int, column: str) -> Floats | None:
    if column not in table or not (text := str(table.labels(column, missing=True)[row])):
        return None
    if table.is_numeric(column):  # the reader knows of decimal commas
        text = repr(float(table.numbers(column, missing=True)[row]))
    is_removal = "removal" in folded(column)
    try:
        quantiles = parse_varying(text, is_positive=not is_removal)
    except ModelError as error:
        raise table.error(row, column, error.problem, error.advice) from None
    if is_removal and abs(quantiles[0, MEDIAN]) > _MOST_LOGS:
        advice = "A removal is in log10 units: 99% is 2, and 99.9% is 3."
        raise table.error(row, column, f"{text} is too large for a log removal.", advice)
    if column in ("volume", "concentration") and not quantiles.any():
        raise table.error(row, column, f"the {column} must be above 0.")
    return quantiles
