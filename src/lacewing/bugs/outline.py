"""Outlines a BUGS program, with a plate for each loop."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from lacewing.bugs.priors import PriorWriter
from lacewing.bugs.scales import Scales
from lacewing.bugs.syntax import Call, Expression, Loop, Name, Number, Stochastic
from lacewing.bugs.tree import Relation, names_in, relations
from lacewing.data import Data
from lacewing.data.outline import Form, Mention, Outline, Statement, plate_label

if TYPE_CHECKING:
    from lacewing.bugs.front_end import Translation


def outline_of(translation: Translation) -> Outline:
    every, dialect = list(relations(translation.program.model)), translation.dialect
    writer = PriorWriter(translation, Scales(every))
    return Outline(
        translation.program.source.name,
        f"read as {dialect.upper()}" if dialect else "which means the same in BUGS and JAGS",
        [_statement(relation, writer, translation.data) for relation in every],
    )


def _statement(relation: Relation, writer: PriorWriter, data: Data) -> Statement:
    if isinstance(node := relation.statement, Stochastic):
        form, prior = Form.DRAW, writer.describe(node)
        caption = " ".join([node.distribution.function, *(b.kind for b in node.bounds)])
    else:
        form, prior, caption = Form.DEFINITION, None, node.link or ""
    return Statement(
        node.span,
        form,
        _mention(node.target, relation.loops, data),
        node.target.span.text.replace(" ", ""),
        caption,
        [name.name for name in relation.variables_in(relation.right)],
        [_mention(name, _loops_around(name, relation), data) for name in _operands(relation.right)],
        prior,
    )


def _mention(name: Name, loops: Sequence[Loop], data: Data) -> Mention:
    nest = tuple(
        plate_label(
            f"{loop.counter} in {loop.values.span.text.replace(' ', '')}",
            [each.name for each in names_in([loop.values])],
            data,
        )
        for loop in loops
    )
    return Mention(name.name, _label(name, whole=False), _label(name, whole=True), nest)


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
