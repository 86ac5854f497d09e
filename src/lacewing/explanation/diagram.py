"""The plate graph of a program: a node for each variable, and a plate for each kind of loop."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from lacewing.data.outline import Form, Nest
from lacewing.explanation.census import Role, Tally, totals

Kind = Literal["observed", "partly observed", "unknown", "simulated", "derived", "data"]
_MOST_WITH_DATA = 40  # nodes; a larger picture leaves out the covariates
_MOST_NODES, _MOST_ARROWS = 100, 250  # beyond which nobody could read it
_LONGEST_LIST = 26  # letters in the label of covariates that share a node


@dataclass(frozen=True)
class Node:
    label: str
    caption: str  # its distribution or link
    kind: Kind
    nest: Nest
    statements: str = ""


@dataclass
class Diagram:
    nodes: dict[str, Node] = field(default_factory=dict)
    arrows: list[tuple[str, str]] = field(default_factory=list)  # parent, child


def diagram_of(tallies: Sequence[Tally]) -> Diagram:
    by_name: dict[str, list[Tally]] = {}
    for tally in tallies:
        by_name.setdefault(tally.statement.target.name, []).append(tally)
    varying = {n: own for n, own in by_name.items() if totals(own).keys() != {Role.CONSTANT}}
    nodes = {name: _node(own) for name, own in varying.items()}
    covariates: dict[str, Node] = {}
    arrows: dict[tuple[str, str], None] = {}
    for child, own in varying.items():
        for statement in [t.statement for t in own if t.counts.keys() != {Role.CONSTANT}]:
            for name in statement.parents:
                if name in nodes:
                    arrows[name, child] = None
            for each in statement.operands:
                if each.name not in nodes and each.nest:
                    covariates.setdefault(
                        each.name, Node(each.general_label, "", "data", each.nest)
                    )
                    arrows[each.name, child] = None
    if len(nodes) > _MOST_NODES or sum(parent in nodes for parent, _ in arrows) > _MOST_ARROWS:
        return Diagram({"": Node(f"{len(nodes):,} variables", "too many to draw", "data", ())})
    covariates = _merged(covariates, list(arrows))
    if len(nodes) + len(covariates) <= _MOST_WITH_DATA:
        nodes |= covariates
    return Diagram(nodes, [arrow for arrow in arrows if arrow[0] in nodes])


def _merged(covariates: dict[str, Node], arrows: list[tuple[str, str]]) -> dict[str, Node]:
    """Covariates in one plate that have the same children become one node."""
    alike: dict[tuple[Nest, frozenset[str]], list[str]] = {}
    children: dict[str, set[str]] = {}
    for parent, child in arrows:
        children.setdefault(parent, set()).add(child)
    for name, node in covariates.items():
        alike.setdefault((node.nest, frozenset(children[name])), []).append(name)
    merged = {}
    for (nest, _), names in alike.items():
        labels = [covariates[name].label for name in names]
        shown = len(labels)
        while shown > 1 and len(", ".join(labels[:shown])) > _LONGEST_LIST:
            shown -= 1
        rest = f"and {len(labels) - shown} more" if labels[shown:] else ""
        merged[names[0]] = Node(", ".join(labels[:shown]), rest, "data", nest, ", ".join(labels))
    return merged


def _node(tallies: list[Tally]) -> Node:
    """A variable with several statements is drawn where most of its elements are defined."""
    counts, statements = totals(tallies), [tally.statement for tally in tallies]
    main = max(
        tallies,
        key=lambda t: (
            t.statement.form is Form.DRAW,
            bool(t.statement.caption) and t.statement.form is not Form.DEFINITION,
            t.counts.total() - t.counts[Role.CONSTANT],
        ),
    ).statement
    unseen = counts[Role.UNKNOWN] + counts[Role.CENSORED]
    kind: Kind = "unknown" if unseen else "simulated" if counts[Role.SIMULATED] else "derived"
    if any(tally.is_observed for tally in tallies):
        kind = "observed" if kind == "derived" else "partly observed"
    text = "\n".join(f"line {each.span.line}: {each.span.text}" for each in statements)
    label = main.target.general_label if len(tallies) > 1 else main.target.label
    return Node(label, main.caption, kind, main.target.nest, text)
