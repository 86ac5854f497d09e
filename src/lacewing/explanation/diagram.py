"""The plate graph of a program: a node for each variable, and a plate for each kind of loop."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from lacewing.bugs import Translation
from lacewing.bugs.syntax import Call, Expression, Loop, Name, Number, Stochastic
from lacewing.bugs.tree import Relation, names_in
from lacewing.explanation.census import Role, Tally, totals

Kind = Literal["observed", "partly observed", "unknown", "simulated", "derived", "data"]
Nest = tuple[str, ...]  # the labels of nested plates, outermost first
_MOST_WITH_DATA = 40  # nodes; a larger picture leaves out the covariates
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


def diagram_of(tallies: Sequence[Tally], translation: Translation) -> Diagram:
    by_name: dict[str, list[Tally]] = {}
    for tally in tallies:
        by_name.setdefault(tally.relation.target.name, []).append(tally)
    varying = {n: own for n, own in by_name.items() if totals(own).keys() != {Role.CONSTANT}}
    nodes = {name: _node(own, translation) for name, own in varying.items()}
    covariates: dict[str, Node] = {}
    arrows: dict[tuple[str, str], None] = {}
    for child, own in varying.items():
        for relation in [t.relation for t in own if t.counts.keys() != {Role.CONSTANT}]:
            for parent in relation.variables_in(relation.right):
                if parent.name in nodes:
                    arrows[parent.name, child] = None
            for parent in _operands(relation.right):
                if parent.name not in nodes and (loops := _loops_around(parent, relation)):
                    node = Node(_label(parent, whole=True), "", "data", _nest(loops, translation))
                    covariates.setdefault(parent.name, node)
                    arrows[parent.name, child] = None
    covariates = _merged(covariates, list(arrows))
    if len(nodes) + len(covariates) <= _MOST_WITH_DATA:
        nodes |= covariates
    return Diagram(nodes, [arrow for arrow in arrows if arrow[0] in nodes])


def _merged(covariates: dict[str, Node], arrows: list[tuple[str, str]]) -> dict[str, Node]:
    """Covariates in one plate that have the same children become one node."""
    alike: dict[tuple[Nest, frozenset[str]], list[str]] = {}
    for name, node in covariates.items():
        children = frozenset(child for parent, child in arrows if parent == name)
        alike.setdefault((node.nest, children), []).append(name)
    merged = {}
    for (nest, _), names in alike.items():
        labels = [covariates[name].label for name in names]
        shown = len(labels)
        while shown > 1 and len(", ".join(labels[:shown])) > _LONGEST_LIST:
            shown -= 1
        rest = f"and {len(labels) - shown} more" if labels[shown:] else ""
        merged[names[0]] = Node(", ".join(labels[:shown]), rest, "data", nest, ", ".join(labels))
    return merged


def _operands(expressions: Sequence[Expression]) -> list[Name]:
    """The names that are not inside a subscript."""
    found, stack = [], list(expressions)[::-1]
    while stack:
        if isinstance(part := stack.pop(), Call):
            stack += part.arguments[::-1]
        elif isinstance(part, Name):
            found.append(part)
    return found


def _loops_around(name: Name, relation: Relation) -> tuple[Loop, ...]:
    """The statement's loops whose counters the name needs, in its subscripts or their ranges."""
    mentioned = {each.name for each in names_in(filter(None, name.subscripts))}
    for loop in reversed(relation.loops):
        if loop.counter in mentioned:
            mentioned |= {each.name for each in names_in([loop.values])}
    return tuple(loop for loop in relation.loops if loop.counter in mentioned)


def _label(name: Name, whole: bool) -> str:
    """With `whole`, the label stands for more than this mention, so numbers are left out."""
    parts = [
        "" if part is None or (whole and isinstance(part, Number)) else part.span.text
        for part in name.subscripts
    ]
    return f"{name.name}[{','.join(parts)}]".replace(" ", "") if parts else name.name


def _nest(loops: Sequence[Loop], translation: Translation) -> Nest:
    labels, arrays = [], translation.data.arrays
    for loop in loops:
        label = f"{loop.counter} in {loop.values.span.text.replace(' ', '')}"
        sizes = {
            name.name: f"{name.name} = {arrays[name.name].item():,.10g}"
            for name in names_in([loop.values])
            if name.name in arrays and arrays[name.name].size == 1
        }
        labels.append(f"{label} ({', '.join(sizes.values())})" if sizes else label)
    return tuple(labels)


def _node(tallies: list[Tally], translation: Translation) -> Node:
    """A variable with several statements is drawn where most of its elements are defined."""
    counts = totals(tallies)
    main = max(
        tallies,
        key=lambda t: (bool(t.draws), t.counts.total() - t.counts[Role.CONSTANT]),
    ).relation
    unseen = counts[Role.UNKNOWN] + counts[Role.CENSORED]
    kind: Kind = "unknown" if unseen else "simulated" if counts[Role.SIMULATED] else "derived"
    if counts[Role.OBSERVED]:
        kind = "observed" if kind == "derived" else "partly observed"
    if isinstance(statement := main.statement, Stochastic):
        caption = " ".join([statement.distribution.function, *(b.kind for b in statement.bounds)])
    else:
        caption = statement.link or ""
    spans = [tally.relation.statement.span for tally in tallies]
    statements = "\n".join(f"line {span.line}: {span.text}" for span in spans)
    label = _label(main.target, whole=len(tallies) > 1)
    return Node(label, caption, kind, _nest(main.loops, translation), statements)
