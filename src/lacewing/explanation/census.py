"""Counts, for each statement, the elements that are observed, unknown, derived or simulated."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from lacewing.bugs import Translation
from lacewing.bugs.syntax import Logical
from lacewing.bugs.tree import Relation, relations
from lacewing.distributions.graph import Draw
from lacewing.explanation.text import table
from lacewing.structure import Plan


class Role(Enum):
    OBSERVED = "observed"
    UNKNOWN = "unknown"
    CENSORED = "censored"  # and integrated out
    SIMULATED = "simulated"
    DERIVED = "derived"
    CONSTANT = "constant"


@dataclass
class Tally:
    relation: Relation
    draws: list[Draw] = field(default_factory=list)
    counts: Counter[Role] = field(default_factory=Counter)
    missing: int = 0  # unobserved elements of a variable that is in the data
    is_shared: bool = False  # its constants include those of the variable's other statements

    @property
    def written(self) -> str:
        target = self.relation.target
        is_whole = self.is_shared and self.counts.keys() == {Role.CONSTANT}
        return target.name if is_whole else target.span.text.replace(" ", "")

    @property
    def priors(self) -> list[Draw]:
        return [draw for draw in self.draws if draw.given is None]


def size_of(draw: Draw) -> int:
    return int(draw.target.body.payload.size)


def take_census(translation: Translation, plan: Plan) -> list[Tally]:
    """Statements in loops that never run are left out."""
    graph, roles = translation.graph, plan.roles
    tallies = {r.statement.span: Tally(r) for r in relations(translation.program.model)}
    for draw in graph.draws:
        if draw.span not in tallies:
            continue
        tally = tallies[draw.span]
        tally.draws.append(draw)
        if draw.given:
            tally.counts[Role.OBSERVED] += int(graph.memory.known(draw.target.body.payload).sum())
        else:
            tally.counts[Role.UNKNOWN] += size_of(draw)
            if tally.relation.target.name in translation.data.arrays:
                tally.missing += size_of(draw)
    for role, draws in ((Role.CENSORED, roles.integrated), (Role.SIMULATED, roles.simulated)):
        for draw in draws:
            if draw.span in tallies:
                tallies[draw.span].counts[role] += size_of(draw)
                tallies[draw.span].counts[Role.UNKNOWN] -= size_of(draw)
    for step in graph.definitions:
        if step.span in tallies and step.target is not None:
            tallies[step.span].counts[Role.DERIVED] += step.target.payload.size
    _count_constants(list(tallies.values()), translation)
    for tally in tallies.values():
        tally.counts = +tally.counts
    return [tally for tally in tallies.values() if tally.counts]


def _count_constants(tallies: list[Tally], translation: Translation) -> None:
    """The graph keeps no statement for a constant, so a variable's all go to one statement."""
    graph = translation.graph
    logical = [tally for tally in tallies if isinstance(tally.relation.statement, Logical)]
    for name in {tally.relation.target.name for tally in logical} & graph.variables.keys():
        own = [tally for tally in logical if tally.relation.target.name == name]
        known = int(graph.memory.known(graph.variables[name].elements).sum())
        if name in translation.data.arrays:
            known -= int(np.count_nonzero(~np.isnan(translation.data.arrays[name])))
        holder = min(own, key=lambda tally: tally.counts.total())
        holder.counts[Role.CONSTANT] += max(known, 0)
        holder.is_shared = len(own) > 1


def totals(tallies: list[Tally]) -> Counter[Role]:
    return sum((tally.counts for tally in tallies), Counter())


def describe_nodes(tallies: list[Tally]) -> list[str]:
    rows = []
    for tally in tallies:
        counts = [f"{tally.counts[role]:,}" if tally.counts[role] else "" for role in Role]
        missing = f"{tally.missing:,} missing in the data" if tally.missing else ""
        rows.append([str(tally.relation.statement.span.line), tally.written, *counts, missing])
    if rows:
        sums = totals(tallies)
        rows.append(["", "in all", *[f"{sums[r]:,}" if sums[r] else "" for r in Role], " "])
    headings = ["line", "node", *[role.value for role in Role], ""]
    return table(headings, rows, right={0, *range(2, 2 + len(Role))})
