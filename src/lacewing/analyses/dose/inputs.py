"""A trial's patients and the scenarios to simulate, from the user's tables."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from lacewing.analyses.dose.trials import Protocol, Trials
from lacewing.data import Table
from lacewing.errors import ModelError, listed
from lacewing.posterior.draws import Floats, Indices

MOST_PATIENTS, MOST_DOSES, MOST_SCENARIOS = 200, 20, 50
_ALL_TOO_TOXIC = 0.2  # by how much the lowest dose exceeds the target in that stock scenario
_OUTCOMES = ("toxicity", "toxicities", "dlt", "dlts")
_SIZES = ("patients", "n", "n patients", "subjects", "treated", "total", "size", "cohort size")


def read_trial(table: Table, protocol: Protocol, has_labels: bool) -> Trials:
    """Rows are in order of treatment: a patient each or, with a column `patients`, a cohort."""
    _refuse_disorder(table)
    doses = _levels(table, protocol.labels, has_labels)
    outcome = next((name for name in _OUTCOMES if name in table), _OUTCOMES[0])
    size = next((name for name in _SIZES if name in table), None)
    if not size and outcome in ("toxicities", "dlts"):
        problem = f"There are counts of {table.name(outcome)}, but no column called patients."
        advice = "If each row is one patient, call the column toxicity."
        raise ModelError(table.origin, problem, advice)
    if size:
        sizes, harmed = table.numbers(size, lower=1, whole=True), table.counts(outcome)
        if len(sizes) > 2 and (sizes == np.arange(1, len(sizes) + 1)).all():
            problem = "this column counts 1, 2, 3, but it is read as the size of each cohort."
            raise table.error(0, size, problem, "If it numbers the patients, call it patient.")
        if (excess := harmed > sizes).any():
            row = int(excess.argmax())
            problem = f"there are {harmed[row]:g} toxicities in only {sizes[row]:g} patients."
            raise table.error(row, outcome, problem)
    else:
        sizes, harmed = np.ones(len(table)), table.flags(outcome)
    if sizes.sum() > MOST_PATIENTS:
        problem = f"There are {sizes.sum():,.0f} patients, and the limit is {MOST_PATIENTS}."
        raise ModelError(table.origin, problem)
    latest = np.logical_and.accumulate(doses[::-1] == doses[-1])[::-1]
    if "cohort" in table:
        latest &= table.labels("cohort") == table.labels("cohort")[-1]
    else:
        latest[: -1 if size else -protocol.cohort] = False
    treated, toxic = (
        np.bincount(doses, counts, len(protocol.labels)).astype(np.intp)[None]
        for counts in (sizes, harmed)
    )
    return Trials(
        treated, toxic, doses[-1:], np.array([harmed[latest].sum() / sizes[latest].sum()])
    )


def _refuse_disorder(table: Table) -> None:
    """The next dose steps from the last row's, so a sorted or reversed file would misdirect it."""
    for name in ("cohort", "order", "patient", "subject", "id"):
        if name not in table or not table.is_numeric(name):
            continue
        numbers = table.numbers(name, missing=True)
        # Other numbers may come from screening or from a site, and say nothing of the order.
        is_order = np.array_equal(np.unique(numbers), np.arange(len(np.unique(numbers))) + 1)
        if is_order and (falls := np.diff(numbers) < 0).any():
            row = int(falls.argmax()) + 1
            raise table.error(
                row,
                name,
                f"{name} {numbers[row]:g} comes after {name} {numbers[row - 1]:g}.",
                "Put the rows in order of treatment. If they already are, remove this column.",
            )
        if is_order:
            return


def _levels(table: Table, labels: list[str], has_labels: bool) -> Indices:
    level_of = {dose_key(label): k for k, label in enumerate(labels)}
    cells = table.labels("dose").tolist()
    if table.is_numeric("dose"):
        cells = [f"{value:.12g}" for value in table.numbers("dose")]
    for row, cell in enumerate(cells):
        if dose_key(cell) not in level_of:
            advice = "" if has_labels else "If this column holds amounts, list them all in --doses."
            problem = f"{cell} is not one of the doses, which are {listed(labels)}."
            raise table.error(row, "dose", problem, advice)
    return np.array([level_of[dose_key(cell)] for cell in cells], np.intp)


def dose_key(label: str) -> float | str:
    """2.50 is 2.5, and 10mg is 10 MG."""
    try:
        return float(label)
    except ValueError:
        return "".join(label.casefold().split())


def read_scenarios(
    truth: Sequence[float], table: Table | None, labels: list[str]
) -> dict[str, Floats]:
    scenarios, doses = {}, len(labels)
    if truth:
        if len(truth) != doses:
            raise ModelError("--truth", f"give a rate for each of the {doses} doses.")
        scenarios["truth"] = np.array(truth)
    if table is None:
        return scenarios
    columns = [name for name in table.names if name != table.name("scenario")]
    by_dose = {dose_key(x.casefold().removeprefix("dose").lstrip("_ ")): x for x in columns}
    if len(by_dose) == len(columns) and by_dose.keys() >= set(map(dose_key, labels)):
        columns = [by_dose[dose_key(label)] for label in labels]
    if len(columns) != doses or len(table) > MOST_SCENARIOS:
        raise ModelError(
            table.origin,
            f"There are {len(table):,} rows, and {len(columns)} columns beside scenario.",
            f"Give up to {MOST_SCENARIOS} rows, and a column for each of the {doses} doses.",
        )
    rates = np.transpose([table.numbers(name, lower=0, upper=1) for name in columns])
    for row, name in enumerate(table.labels("scenario").tolist()):
        if name in scenarios:
            raise table.error(row, "scenario", f"{name} is already the name of a scenario.")
        scenarios[name] = rates[row]
    return scenarios


def stock_scenarios(protocol: Protocol) -> dict[str, Floats]:
    """The user's guesses, with their odds scaled so that each dose in turn is on target."""
    logits = special.logit(protocol.skeleton)

    def shifted(dose: int, rate: float) -> Floats:
        return np.asarray(special.expit(logits - logits[dose] + special.logit(rate)))

    return {
        f"{protocol.name(k)} on target": shifted(k, protocol.target) for k in range(len(logits))
    } | {"all too toxic": shifted(0, max(protocol.limit, protocol.target + _ALL_TOO_TOXIC) + 1e-9)}
