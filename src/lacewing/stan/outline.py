"""Outlines a Stan program. Statements are often vectorised, so declared sizes make the plates."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from lacewing.data import Data
from lacewing.data.outline import (
    Form,
    Mention,
    Outline,
    Prior,
    Statement,
    limits_in_words,
    plate_label,
)
from lacewing.distributions.graph import Graph
from lacewing.errors import Span
from lacewing.ir.plates import is_node
from lacewing.stan import syntax
from lacewing.stan.constrained import CONSTRAINED
from lacewing.stan.registry import DENSITIES

_TARGET = "target"
_DENSITY_ENDINGS = ("_lpdf", "_lpmf", "_lupdf", "_lupmf", "_log")
_ROLES = {
    "normal": "mean,sd",
    "lognormal": "mean of the log,sd of the log",
    "student_t": "degrees,location,scale",
    "cauchy": "location,scale",
    "logistic": "location,scale",
    "double_exponential": "location,scale",
    "exponential": "rate",
    "gamma": "shape,rate",
    "inv_gamma": "shape,scale",
    "weibull": "shape,scale",
    "uniform": "from,to",
}
_SPREADS = ("sd", "sd of the log", "scale")

_Placed = tuple[syntax.Statement, tuple[syntax.Node, ...]]  # with what decides whether it runs


def _parts(roots: Sequence[object], subscripts: bool = True) -> Iterator[syntax.Node]:
    stack = list(roots)[::-1]
    while stack:
        if isinstance(part := stack.pop(), tuple):
            stack += part[::-1]
        elif isinstance(part, syntax.Node):
            yield part
            skips = isinstance(part, syntax.Index) and not subscripts
            stack += [vars(part)["base"]] if skips else list(vars(part).values())[::-1]


def _names(roots: Sequence[object], subscripts: bool = True) -> list[str]:
    found = (part.name for part in _parts(roots, subscripts) if isinstance(part, syntax.Name))
    return list(dict.fromkeys(found))


def _calls(roots: Sequence[object], *endings: str) -> list[syntax.Call]:
    return [p for p in _parts(roots) if isinstance(p, syntax.Call) and p.function.endswith(endings)]


def _simple(
    body: Sequence[syntax.Statement | None], tests: tuple[syntax.Node, ...] = ()
) -> Iterator[_Placed]:
    for node in filter(None, body):
        match node:
            case syntax.Block():
                yield from _simple(node.body, tests)
            case syntax.For():
                yield from _simple([node.body], (*tests, node.over))
            case syntax.While():
                yield from _simple([node.body], (*tests, node.condition))
            case syntax.If():
                yield from _simple([node.then, node.otherwise], (*tests, node.condition))
            case _:
                yield node, tests


def _summands(node: syntax.Expression) -> list[syntax.Expression]:
    found, stack = [], [node]
    while stack:
        if isinstance(part := stack.pop(), syntax.Call) and part.function == "+":
            stack += part.arguments[::-1]
        else:
            found.append(part)
    return found


def _as_density(node: syntax.Expression) -> tuple[syntax.Expression, syntax.Call] | None:
    """`normal_lpdf(y | m, s)` as `y` and `normal(m, s)`."""
    if isinstance(node, syntax.Call) and node.function.endswith(_DENSITY_ENDINGS):
        family = node.function.rpartition("_")[0]
        if node.arguments and (family in DENSITIES or not node.function.endswith("_log")):
            return node.arguments[0], syntax.Call(node.span, family, node.arguments[1:])
    return None


def _arguments(law: syntax.Call) -> list[tuple[str, syntax.Expression]]:
    """Each with its role, where that is known."""
    known = [density.arguments[1:] for density in DENSITIES.get(law.function, [])]
    for roles in [_ROLES.get(law.function, "").split(","), *known]:
        if len(roles) == len(law.arguments) and all(roles):
            return list(zip(roles, law.arguments, strict=True))
    return [("", argument) for argument in law.arguments]


def _limits(lower: syntax.Node | None, upper: syntax.Node | None) -> str:
    return limits_in_words(*(end.span.text if end else None for end in (lower, upper)))


class Outliner:
    def __init__(self, program: syntax.Program, graph: Graph, data: Data) -> None:
        self.program, self.graph, self.data = program, graph, data
        self.parameters = {node.name: node for node in program.parameters}
        self.published = [*program.transformed_parameters, *program.generated_quantities]
        self.placed = list(
            _simple(
                [*program.transformed_parameters, *program.model, *program.generated_quantities]
            )
        )
        everything = [*program.data, *program.transformed_data, *program.parameters]
        self.declared = {
            node.name: node
            for node in [*everything, *(node for node, _ in self.placed)]
            if isinstance(node, syntax.Declaration)
        }
        self.random = self._downstream(set())
        self.varying = self._downstream(set(self.parameters))
        self._spreads: dict[str, dict[tuple[str, float], list[str]]] = {}

    def outline(self) -> Outline:
        statements = [each for placed in self.placed for each in self._statements(*placed)]
        declarations = [self._parameter(node, statements) for node in self.program.parameters]
        return Outline(self.program.source.name, "a Stan program", [*declarations, *statements])

    def _assigned(self, node: syntax.Statement) -> tuple[list[str], list[object]]:
        if isinstance(node, syntax.Assignment):
            return _names([node.target], subscripts=False), [node.value]
        if isinstance(node, syntax.Declaration):
            return [node.name], [node.value]
        return [], []

    def _downstream(self, names: set[str]) -> set[str]:
        """The names, and the variables that are computed from them or from random numbers."""
        flows = []
        for node, tests in self.placed:
            targets, values = self._assigned(node)
            flows.append((targets, _names([*values, *tests]), bool(_calls(values, "_rng"))))
        size = -1
        while size < (size := len(names)):
            for targets, read, is_random in flows:
                if is_random or names.intersection(read):
                    names.update(targets)
        return names

    def _mention(self, name: str) -> Mention:
        sized = self.declared[name].sized if name in self.declared else None
        sizes = (*sized.dimensions, *sized.sizes) if sized else ()
        nest = tuple(
            plate_label(f"1:{size.span.text.replace(' ', '')}", _names([size]), self.data)
            for size in sizes
        )
        return Mention(name, name, name, nest)

    def _statement(
        self,
        span: Span,
        form: Form,
        name: str,
        read: Sequence[object],
        written: str = "",
        caption: str = "",
        prior: Prior | None = None,
    ) -> Statement:
        operands = [self._mention(each) for each in _names(read, subscripts=False)]
        target, written = self._mention(name), (written or name).replace(" ", "")
        return Statement(span, form, target, written, caption, _names(read), operands, prior)

    def _statements(
        self, node: syntax.Statement, tests: tuple[syntax.Node, ...]
    ) -> Iterator[Statement]:
        tests = tuple(test for test in tests if self.varying.intersection(_names([test])))
        if isinstance(node, syntax.Sampling):
            yield self._draw(node.span, node.value, node.distribution, node.truncation, tests)
        elif isinstance(node, syntax.Increment):
            for term in _summands(node.value):
                if density := _as_density(self._without_constants(term)):
                    yield self._draw(term.span, *density, None, tests)
                else:
                    yield self._statement(term.span, Form.DRAW, _TARGET, [term, *tests])
        elif isinstance(node, syntax.Procedure) and node.call.function.endswith("_lp"):
            yield self._statement(node.span, Form.ASSIGNMENT, _TARGET, [node.call, *tests])
        targets, values = self._assigned(node)
        caption = next((call.function for call in _calls(values, "_rng")), "")
        for name in targets:
            form = Form.ASSIGNMENT
            if isinstance(node, syntax.Declaration) and node in self.published:
                form = Form.SIMULATION if name in self.random else Form.DEFINITION
            if name in self.varying or form is not Form.ASSIGNMENT:
                yield self._statement(node.span, form, name, [*values, *tests], caption=caption)

    def _without_constants(self, term: syntax.Expression) -> syntax.Expression:
        """Generated programs write a truncated prior as its density, less a constant."""
        match term:
            case syntax.Call(function="-", arguments=(first, second)):
                if not self.varying.intersection(_names([second])):
                    return self._without_constants(first)
        return term

    def _draw(
        self,
        span: Span,
        value: syntax.Expression,
        law: syntax.Call,
        truncation: syntax.Range | None,
        tests: tuple[syntax.Node, ...],
    ) -> Statement:
        names = [name for name in _names([value], subscripts=False) if name in self.declared]
        name = next(iter([*(each for each in names if each in self.varying), *names]), _TARGET)
        for role, argument in _arguments(law):
            if role in _SPREADS and isinstance(argument, syntax.Name):
                governed = self._spreads.setdefault(argument.name, {}).setdefault((role, 1), [])
                governed += {name} - set(governed)
        read = [law, truncation, *tests, *(syntax.Name(span, n) for n in names if n != name)]
        prior = self._prior(name, law, truncation) if name in self.varying else None
        return self._statement(span, Form.DRAW, name, read, value.span.text, law.function, prior)

    def _prior(self, name: str, law: syntax.Call, truncation: syntax.Range | None) -> Prior:
        parts = [law.function]
        parts += [f"{role} {each.span.text}".strip() for role, each in _arguments(law)]
        sized = self.declared[name].sized
        for limits in (
            _limits(truncation.first, truncation.last) if truncation else "",
            _limits(sized.lower, sized.upper),
        ):
            parts += [f"truncated to {limits}"] * bool(limits)
        parts += [f"declared as {sized.kind}"] * (sized.kind in CONSTRAINED)
        ends = self._ends(name)
        spreads = self._spreads.setdefault(name, {})  # later statements add to it
        return Prior(", ".join(parts), ends is not None, ends or (None, None), spreads=spreads)

    def _ends(self, name: str) -> tuple[float | None, float | None] | None:
        """A parameter's declared bounds, if they are its only constraint and are plain numbers."""
        if (node := self.parameters.get(name)) is None or node.sized.kind in CONSTRAINED:
            return None
        for draw in (draw for draw in self.graph.draws if draw.span == node.span):
            ends = [getattr(draw.distribution, side, None) for side in ("lower", "upper")]
            if all(end is None or (end.is_data and not end.axes) for end in ends):
                lower, upper = (None if end is None else float(end.payload) for end in ends)
                return lower, upper
        return None

    def _parameter(self, node: syntax.Declaration, statements: list[Statement]) -> Statement:
        sized, prior = node.sized, None
        own = [s.span for s in statements if s.form is Form.DRAW and s.target.name == node.name]
        if not own or (left := self._left_flat(node.name, own)):
            kind = sized.kind if sized.kind in CONSTRAINED else ""
            parts = ["flat", _limits(sized.lower, sized.upper), kind and f"declared as {kind}"]
            parts += [f"for {left:,} of its elements"] if own else []
            prior = Prior(", ".join(filter(None, parts)), has_range=False)
        read = [sized.lower, sized.upper]
        return self._statement(node.span, Form.DECLARATION, node.name, read, prior=prior)

    def _left_flat(self, name: str, spans: list[Span]) -> int:
        """How many elements the statements miss, or 0 if that cannot be told."""
        if (variable := self.graph.variables.get(name)) is None:
            return 0
        left = variable.elements.ravel()
        values = [d.given.body for d in self.graph.draws if d.given and d.span in spans]
        if not values or not all(map(is_node, values)):
            return 0
        for value in values:
            left = np.setdiff1d(left, value.args[0].payload)
        return len(left)
