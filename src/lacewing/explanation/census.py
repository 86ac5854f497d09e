"""Counts, for each statement, the elements that are observed, unknown, derived or simulated."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from lacewing.data.outline import Form, Outline, Statement
from lacewing.data.translation import Translation
from lacewing.distributions.graph import Draw
from lacewing.distributions.location_scale import LogLikelihood
from lacewing.errors import Span
from lacewing.explanation.text import table
from lacewing.ir.plates import count
from lacewing.structure import Plan


class Role(Enum):
    OBSERVED = "observed"
    UNKNOWN = "unknown"
    CENSORED = "censored"  # and integrated out
    SIMULATED = "simulated"
    DERIVED = "derived"
    CONSTANT = "constant"
    TERM = "terms"  # of the log density, which the program computes for itself


@dataclass
class Tally:
    statement: Statement
    draws: list[Draw] = field(default_factory=list)
    counts: Counter[Role] = field(default_factory=Counter)
    missing: int = 0  # unobserved elements of a variable that is in the data
    is_shared: bool = False  # its constants include those of the variable's other statements

    @property
    def written(self) -> str:
        is_whole = self.is_shared and self.counts.keys() == {Role.CONSTANT}
        return self.statement.target.name if is_whole else self.statement.written

    @property
    def is_observed(self) -> bool:
        """Data under a density of the program's own count too."""
        return bool(
            self.counts[Role.OBSERVED] or (self.counts[Role.TERM] and self.statement.caption)
        )


def size_of(draw: Draw) -> int:
    return int(draw.target.body.payload.size)


def _around(span: Span | None, tallies: list[Tally]) -> Tally | None:
    for tally in tallies:
        own = tally.statement.span
        if span and own.start <= span.start and span.end <= own.end and own.source is span.source:
            return tally
    return None


def take_census(outline: Outline, translation: Translation, plan: Plan) -> list[Tally]:
    """Statements in loops that never run are left out."""
    graph, roles = translation.graph, plan.roles
    every = list(map(Tally, outline.statements))
    tallies = {t.statement.span: t for t in every if t.statement.form is not Form.ASSIGNMENT}
    drawing = [tally for tally in every if tally.statement.form is Form.DRAW]
    for draw in graph.draws:
        if not (tally := (draw.span and tallies.get(draw.span)) or _around(draw.span, drawing)):
            continue
        tally.draws.append(draw)
        if draw.given is None:
            tally.counts[Role.UNKNOWN] += size_of(draw)
            if tally.statement.target.name in translation.data.arrays:
                tally.missing += size_of(draw) * (tally.statement.form is Form.DRAW)
        elif not graph.declares_unknowns:
            tally.counts[Role.OBSERVED] += int(graph.memory.known(draw.target.body.payload).sum())
        elif tally.statement.prior or tally.statement.form is not Form.DRAW:
            continue  # a prior, or the check of a declared constraint
        elif isinstance(draw.distribution, LogLikelihood):
            tally.counts[Role.TERM] += count(draw.plate)
        else:
            tally.counts[Role.OBSERVED] += count(draw.plate) * count(draw.given.axes)
    for role, draws in ((Role.CENSORED, roles.integrated), (Role.SIMULATED, roles.simulated)):
        for draw in draws:
            if draw.span in tallies:
                tallies[draw.span].counts[role] += size_of(draw)
                tallies[draw.span].counts[Role.UNKNOWN] -= size_of(draw)
    for step in graph.definitions:
        if step.span in tallies and step.target is not None:
            tally = tallies[step.span]
            role = Role.SIMULATED if tally.statement.form is Form.SIMULATION else Role.DERIVED
            if tally.statement.form is not Form.DRAW or not graph.declares_unknowns:
                tally.counts[role] += step.target.payload.size
    _count_constants(list(tallies.values()), translation)
    for tally in tallies.values():
        tally.counts = +tally.counts
    return [t for t in every if t.counts or t.draws or t.statement.form is Form.ASSIGNMENT]


def _count_constants(tallies: list[Tally], translation: Translation) -> None:
    """The graph keeps no statement for a constant, so a variable's all go to one statement."""
    graph = translation.graph
    logical = [tally for tally in tallies if tally.statement.form is Form.DEFINITION]
    for name in {tally.statement.target.name for tally in logical} & graph.variables.keys():
        own = [tally for tally in logical if tally.statement.target.name == name]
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
    for tally in (tally for tally in tallies if tally.counts):
        counts = [f"{tally.counts[role]:,}" if tally.counts[role] else "" for role in Role]
        missing = f"{tally.missing:,} missing in the data" if tally.missing else ""
        rows.append([str(tally.statement.span.line), tally.written, *counts, missing])
    if rows:
        sums = totals(tallies)
        rows.append(["", "in all", *[f"{sums[r]:,}" if sums[r] else "" for r in Role], " "])
    headings = ["line", "node", *[role.value for role in Role], ""]
    return table(headings, rows, right={0, *range(2, 2 + len(Role))})
