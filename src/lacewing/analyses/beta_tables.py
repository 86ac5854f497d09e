"""Beliefs about named probabilities, from a priors file or from `quantity[subject]=statement`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from lacewing.analyses.beta_statements import FORMS, Belief, parse_belief
from lacewing.data import Table, TableSource, read_table
from lacewing.errors import ModelError, listed

_HEADINGS = {
    "subject": "test tests testname assay name",
    "population": "population group",
    "quantity": "quantity parameter param measure property characteristic",
    "a": "a alpha shape1",
    "b": "b beta shape2",
    "lower": "lower low lo min minimum from lowerlimit lowerbound q25 25 lcl",
    "upper": "upper high hi max maximum to upperlimit upperbound q975 975 ucl",
    "mode": "mode mostlikely bestguess",
    "bound": "bound limit threshold x",
    "above": "above greaterthan exceeds morethan",
    "below": "below lessthan",
    "sure": "sure confidence conf certainty probability prob level",
    "side": "side direction imsure",
    "rule": "rule method",
    "fixed": "fixed value",
    "statement": "prior statement belief range distribution",
}
_QUANTITIES = {
    **dict.fromkeys(["se", "sens", "sn"], "sensitivity"),
    **dict.fromkeys(["sp", "spec"], "specificity"),
    **dict.fromkeys(["prev", "pi"], "prevalence"),
}
_LAYOUT = (
    "A priors file has the columns test and quantity, then a and b; or lower and upper; or mode, "
    "bound and confidence; or fixed; or prior, for a statement in words."
)
_NAMED = re.compile(
    r"\s*(?P<quantity>[^\[=~]+?)\s*(?:\[(?P<subject>.*)\])?\s*[=~](?P<said>.*)", re.S
)


@dataclass(frozen=True)
class StatedPrior:
    """A belief about `quantity[subject]`. The subject is "" when none was named."""

    quantity: str
    subject: str
    belief: Belief
    where: str


def named_priors(statements: Iterable[str], option: str = "--prior") -> list[StatedPrior]:
    """From statements such as `sensitivity[stool]=0.05 to 0.45` and `prevalence=beta(2,8)`."""
    priors = []
    for statement in statements:
        if not (found := _NAMED.fullmatch(statement[:1000])):
            raise ModelError(
                option,
                f'"{statement}" does not say which quantity it is about.',
                'Write the quantity, "=" and the prior, as in "sensitivity[stool]=0.05 to 0.45".',
            )
        where = f"{option} {statement[: found.start('said') - 1].strip()}"
        subject, belief = (found["subject"] or "").strip(), parse_belief(found["said"], where)
        priors.append(StatedPrior(_quantity(found["quantity"]), subject, belief, where))
    return priors


def read_priors(source: TableSource) -> list[StatedPrior]:
    """From a table with one row per prior. Rows may state their priors in different ways."""
    table = read_table(source)
    columns = _columns(table)
    text = {role: _cells(table, column, role) for role, column in columns.items()}
    unread = [name for name in table.names if name not in columns.values()]
    unread = [
        name
        for name in unread
        if table.is_numeric(name) or "%" in "".join(table.labels(name, missing=True))
    ]
    priors: list[StatedPrior] = []
    for row in range(len(table)):
        cells = {role: column[row] for role, column in text.items() if column[row]}
        if "quantity" not in cells:
            raise table.error(row, columns["quantity"], "The quantity is missing.", _LAYOUT)
        quantity, subject = _quantity(cells.pop("quantity")), cells.pop("subject", "")
        if population := cells.pop("population", ""):
            if quantity != "prevalence":
                problem = "Only a prevalence can have a prior for one population."
                raise table.error(row, columns["population"], problem, "Leave this cell empty.")
            subject = population
        if quantity != "prevalence" and not subject:
            _refuse_unclear_test(table, row, columns, priors)
        if "mode" in cells and "sure" not in columns and unread:
            problem = f"It is not clear whether {unread[0]} says how sure you are of the bound."
            raise table.error(row, unread[0], problem, "Call that column confidence, or remove it.")
        blamed = columns[next(iter(cells), "quantity")]
        where = table.error(row, blamed, "").where
        if (statement := _statement(cells)) is None:
            given = listed([columns[role] for role in cells]) or "nothing"
            problem = f"This row gives {given}, which does not make one prior."
            raise table.error(row, blamed, problem, f"{_LAYOUT} {FORMS}")
        place = where if isinstance(where, str) else f"{table.origin}, row {row + 1}"
        priors.append(StatedPrior(quantity, subject, parse_belief(statement, place), place))
    return priors


def _refuse_unclear_test(
    table: Table, row: int, columns: Mapping[str, str], earlier: Iterable[StatedPrior]
) -> None:
    """A prior that names no test goes to every test, so that must be what was meant."""
    if "subject" in columns:
        if any(prior.subject and prior.quantity != "prevalence" for prior in earlier):
            advice = "Name it on every row, or write all for a prior that every test shares."
            raise table.error(row, columns["subject"], "The test is missing.", advice)
        return
    read = [name for name in columns.values() if name.casefold() != "method"]
    for name in [*table.names, *([table.row_names.heading] if table.row_names else [])]:
        cell = str(table.labels(name, missing=True)[row])
        is_rule = cell.casefold().startswith(("quarter", "matched"))
        if name not in read and cell and not is_rule and not table.is_numeric(name):
            advice = "If it is, call this column test. If not, add a column test that says all."
            raise table.error(row, name, f'It is not clear whether "{cell}" is a test.', advice)


def _quantity(word: str) -> str:
    folded = word.strip().casefold()
    return _QUANTITIES.get(folded, folded)


def _columns(table: Table) -> dict[str, str]:
    """The table's heading for each role that it fills."""
    columns = {}
    for role, guesses in _HEADINGS.items():
        plain = {re.sub(r"[\W_]", "", name.casefold()): name for name in table.names}
        found = [plain[guess] for guess in guesses.split() if guess in plain]
        if len(found) > 1:
            problem = f"The columns {listed(found)} mean the same thing in a priors file."
            raise ModelError(table.origin, problem, f"Keep one of them. {_LAYOUT}")
        if found:
            columns[role] = found[0]
    if "quantity" not in columns:
        problem = f"There is no column called quantity, only {listed(list(table.names))}."
        raise ModelError(table.origin, problem, _LAYOUT)
    return columns


def _cells(table: Table, column: str, role: str) -> list[str]:
    if role in ("subject", "population") or not table.is_numeric(column):
        return [*map(str, table.labels(column, missing=True))]
    numbers = table.numbers(column, missing=True)
    return ["" if np.isnan(number) else repr(float(number)) for number in numbers]


def _statement(cells: Mapping[str, str]) -> str | None:
    """The row in words, so that one parser judges every prior; None if its cells conflict."""
    given = set(cells) - {"rule", "sure", "side"}
    rule = f" {cells['rule']}" if "rule" in cells else ""
    sure = f"{cells.get('sure', '95%')} sure"
    if given == {"a", "b"}:
        return f"beta({cells['a']}, {cells['b']})"
    if given == {"lower", "upper"}:
        return f"{sure + ' ' if 'sure' in cells else ''}{cells['lower']} to {cells['upper']}{rule}"
    if given == {"fixed"}:
        return cells["fixed"]
    if given == {"statement"}:
        return cells["statement"] + rule
    if len(given) != 2 or "mode" not in given:
        return None
    (role,) = given - {"mode"}
    sides = {"lower": "above", "above": "above", "upper": "below", "below": "below"}
    if role == "bound":
        sides[role] = _side(cells)
    if role not in sides:
        return None
    return f"most likely {cells['mode']}, {sure} {sides[role]} {cells[role]}"


def _side(cells: Mapping[str, str]) -> str:
    """The side of the bound that is believed: as stated, or else the side that holds the mode."""
    if "side" in cells:
        word = cells["side"].casefold()
        return {"greater": "above", "more": "above", "less": "below"}.get(word, word)
    try:
        mode, bound = (parse_belief(cells[role]).mean for role in ("mode", "bound"))
    except ModelError:
        return "above"  # the whole statement is refused next, with its place
    return "above" if mode > bound else "below"
