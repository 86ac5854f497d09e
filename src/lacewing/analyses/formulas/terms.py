"""Expands the right of a formula into its terms, by Wilkinson and Rogers's rules as R has them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from lacewing.analyses.formulas.syntax import Formula, Node
from lacewing.data import Table
from lacewing.errors import ModelError

INTERCEPT = "Intercept"
MOST_TERMS = 1_000
MOST_VARYING = 20

Term = tuple[Node, ...]  # the variables of an interaction; none for the intercept
_Terms = dict[frozenset[str], Term]


def term_name(term: Term) -> str:
    return ":".join(map(str, term)) or INTERCEPT


def term_key(term: Term) -> frozenset[str]:
    return frozenset(map(str, term))


@dataclass(frozen=True)
class Varying:
    """`(terms | group)`, or `(terms || group)` if not correlated."""

    terms: list[Term]
    group: Term
    is_correlated: bool


@dataclass
class Terms:
    fixed: list[Term] = field(default_factory=list)
    varying: list[Varying] = field(default_factory=list)
    offsets: list[Node] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        """Those of the table that any term reads."""
        terms = [*self.fixed, tuple(self.offsets)]
        terms += [term for each in self.varying for term in (*each.terms, each.group)]
        return columns_of(node for term in terms for node in term)


def columns_of(nodes: Iterable[Node]) -> list[str]:
    return list(dict.fromkeys(name.text for node in nodes for name in node.columns()))


def expand(formula: Formula, table: Table, reserved: Sequence[str] = ()) -> Terms:
    """A full stop stands for every column but the response, groups, offsets and `reserved`."""
    parts = list(_summands(formula.predictors))
    special = [part for part in parts if part.is_operator("|", "||") or part.is_call("offset")]
    taken = [part.operands[-1] for part in special if part.operands]
    taken += [formula.response] if formula.response else []
    used = {table.name(column) for column in [*columns_of(taken), *reserved]}
    expansion = _Expansion(table, [name for name in table.names if name and name not in used])
    found = Terms(expansion.model([part for part in parts if part not in special]))
    for part in special:
        if part.is_call("offset"):
            if len(part.operands) != 1 or part.keywords:
                raise ModelError(part.span, "offset takes one value, as in offset(log(years)).")
            found.offsets.append(part.operands[0])
            continue
        terms = expansion.model(list(_summands(part.operands[0])))
        groups = list(expansion.terms(part.operands[1]).values())
        if not terms or not groups:
            raise ModelError(part.span, "Nothing varies here.", "Write (1 | group) or (x | group).")
        found.varying += [Varying(terms, group, part.text == "|") for group in groups]
        if len(found.varying) > MOST_VARYING:
            raise ModelError(part.span, f"A formula may have {MOST_VARYING} groupings at most.")
    return found


def _summands(node: Node) -> Iterator[Node]:
    if node.is_operator("|", "||"):
        raise ModelError(node.span, "A varying term needs brackets.", "Write x + (1 | group).")
    for part in node.operands if node.is_operator("+") else [node]:
        yield part.bare if part.bare.is_operator("|", "||") else part


@dataclass
class _Expansion:
    table: Table
    others: list[str]

    def model(self, parts: list[Node]) -> list[Term]:
        """The intercept, unless it is removed, then main effects, then interactions."""
        has_intercept, rest = True, []
        for part in parts:
            is_removed = part.is_operator("-")
            number = part.operands[0] if is_removed else part
            if number.kind == "number" and float(number.text) in (0, 1):
                has_intercept = bool(float(number.text)) != is_removed
            else:
                rest.append(part)
        return [()] * has_intercept + sorted(self._sum(rest).values(), key=len)

    def _sum(self, parts: Sequence[Node]) -> _Terms:
        found: _Terms = {}
        for part in parts:
            if part.is_operator("-"):
                removed = self.terms(part.operands[0])
                found = {key: term for key, term in found.items() if key not in removed}
            else:
                found |= {key: term for key, term in self.terms(part).items() if key not in found}
                _verify_count(part, found)
        return found

    def terms(self, node: Node) -> _Terms:
        node = node.bare
        if node.kind == "name" and node.text == ".":
            return _union(node, [(Node(node.span, "name", name),) for name in self.others])
        if node.kind in ("number", "string"):
            advice = "Put arithmetic inside I(), and a column's name in backticks: `2nd dose`."
            raise ModelError(node.span, f"{node} is not a term.", advice)
        if node.is_operator("|", "||") or node.is_call("offset"):
            problem = "A varying term or an offset can only be added to the other terms."
            raise ModelError(node.span, problem, "For a logical or, write I(a | b).")
        if node.is_operator("+", "-"):
            return self._sum(node.operands if node.text == "+" else [node])
        if node.is_operator("^"):
            return self._power(node)
        if not node.is_operator(":", "%in%", "*", "/"):
            for column in node.columns():
                self.table.name(column.text)
            return _union(node, [(node,)])
        left, right = (list(self.terms(side).values()) for side in node.operands)
        if node.text == "/":
            outer = tuple(variable for term in left for variable in term)
            return _union(node, left, _products([outer], right))
        mains = [*left, *right] if node.text == "*" else []
        return _union(node, mains, _products(left, right))

    def _power(self, node: Node) -> _Terms:
        base, order = list(self.terms(node.operands[0]).values()), node.operands[1]
        if len(base) < 2 or order.kind != "number" or not order.text.isdecimal():
            problem = (
                "In a formula, ^ makes the interactions of several terms, as in (a + b + c)^2."
            )
            raise ModelError(node.span, problem, f"For a power, write I({node}).")
        found = _union(node, base)
        for _ in range(int(min(float(order.text), len(base))) - 1):
            found = _union(node, found.values(), _products(found.values(), base))
        return found


def _products(left: Iterable[Term], right: list[Term]) -> Iterator[Term]:
    return (tuple({str(node): node for node in a + b}.values()) for a in left for b in right)


def _union(node: Node, *lists: Iterable[Term]) -> _Terms:
    found: _Terms = {}
    for terms in lists:
        for term in terms:
            found.setdefault(term_key(term), term)
            _verify_count(node, found)
    return found


def _verify_count(node: Node, found: _Terms) -> None:
    if len(found) > MOST_TERMS:
        raise ModelError(node.span, f"This makes more than {MOST_TERMS:,} terms.")
