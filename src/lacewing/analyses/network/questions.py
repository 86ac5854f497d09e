"""What is asked of the network: one query, or a table of scenarios."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from lacewing.analyses.fields import Assignments
from lacewing.analyses.network.elimination import Plan, TooLarge, bearing_on, stated_tables
from lacewing.analyses.network.nodes import MOST_CELLS, Event, Network
from lacewing.data import Table
from lacewing.errors import ModelError

BASE_CASE = "base case"
_MOST_SCENARIOS = 200
_PAIR = re.compile(r"[^\s=]+ ?= ?\S")


@dataclass(frozen=True)
class Question:
    """`point` is the answer with every table as it is stated."""

    name: str
    words: str
    plan: Plan
    point: float


def read_questions(
    network: Network, query: Mapping[str, str], given: Mapping[str, str], scenarios: Table | None
) -> list[Question]:
    """The options are the base case, which each scenario adds to or overrides."""
    if not query and scenarios is None:
        example = next(reversed(network.values()))
        problem = f"say what to find the probability of, as in {example.name}={example.states[0]}."
        raise ModelError("--query", problem)
    asked, known = _option(network, query, "--query"), _option(network, given, "--given")
    questions = [_question(network, BASE_CASE, asked, known, "--given")] if asked else []
    if scenarios is None:
        return questions
    if len(scenarios) > _MOST_SCENARIOS:
        raise ModelError(scenarios.origin, f"Give at most {_MOST_SCENARIOS} scenarios.")
    evidence = "evidence" if "evidence" in scenarios and "given" not in scenarios else "given"
    refuse_unread_events(scenarios, (evidence, "query"))
    queries = events_in(scenarios, "query", network) if "query" in scenarios or not asked else None
    for row, own in enumerate(events_in(scenarios, evidence, network)):
        name = str(scenarios.labels("scenario")[row]) if "scenario" in scenarios else str(row + 1)
        if any(each.name == name for each in questions):
            raise scenarios.error(row, "scenario", f"{name} is already the name of a scenario.")
        if not (wanted := (queries and queries[row]) or asked):
            raise scenarios.error(row, "query", "this scenario has no query.")
        place = str(scenarios.error(row, evidence, "").where)
        questions.append(_question(network, name, wanted, known | own, place))
    return questions


def events_in(table: Table, column: str, network: Network) -> list[Event]:
    """Cells such as `smoke=yes, xray=yes`, with commas or semicolons between."""
    events = []
    for row, cell in enumerate(table.labels(column, missing=True).tolist()):
        try:
            stated = Assignments("", commas=";" not in cell).clean(
                filter(str.strip, cell.split(";"))
            )
            events.append(network.event(stated))
        except ValueError as error:
            raise table.error(row, column, str(error)) from None
    return events


def refuse_unread_events(table: Table, read: Collection[str]) -> None:
    """Conditions under a heading such as `parents` must not be passed over as remarks."""
    if absent := [name for name in read if name not in table]:
        known = [table.name(name) for name in (*read, "scenario", "state") if name in table]
        for name in table.names:
            cells = [] if name in known else table.labels(name, missing=True).tolist()
            if rows := [row for row, cell in enumerate(cells) if _PAIR.match(cell)]:
                advice = f"Call the column {absent[0]}, or remove it."
                raise table.error(rows[0], name, "this looks like node=state.", advice)


def _option(network: Network, stated: Mapping[str, str], flag: str) -> Event:
    try:
        return network.event(stated)
    except ValueError as error:
        raise ModelError(flag, str(error)) from None


def _question(network: Network, name: str, query: Event, given: Event, place: str) -> Question:
    words = f"P({' | '.join(filter(None, map(network.words, (query, given))))})"
    try:
        # Tables that cancel from the answer can still rule the evidence out.
        everything = Plan(network, network.with_ancestors([*query, *given]), query, given)
        plan = Plan(network, bearing_on(network, query, given), query, given)
    except TooLarge:
        raise ModelError(
            None,
            f"An exact answer to {words} needs working tables of over {MOST_CELLS:,} cells.",
            "Merge states, remove weak arrows, or give nodes with many parents intermediate nodes.",
        ) from None
    point = math.exp(everything.log_probability(stated_tables(everything.nodes)).item())
    if math.isnan(point):
        problem = f"the evidence {network.words(given)} is impossible in this network."
        raise ModelError(place, problem, "Its tables give these states a probability of 0.")
    return Question(name, words, plan, point)
