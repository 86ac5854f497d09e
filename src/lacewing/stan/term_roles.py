"""Reads from a program's text which of its terms are about data, and about which.

Stan makes no difference between a prior and a likelihood, and one observation may have several
terms, as in a hurdle model.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from lacewing.errors import Span
from lacewing.stan import syntax
from lacewing.stan.registry import DENSITIES
from lacewing.stan.syntax import Call, Expression, Index, Literal, Name

_TAILS = ("_lcdf", "_lccdf", "_cdf_log", "_ccdf_log")
_DENSITIES = ("_lpdf", "_lpmf", "_lupdf", "_lupmf", "_log")
_SELECTIONS = {"'", "to_vector", "to_row_vector", "to_array_1d", "to_matrix", "head", "tail"}
_SELECTIONS |= {"segment", "col", "row", "sub_col", "sub_row", "block"}
_MASSES = {"log1m_exp", "log_diff_exp", "Phi", "Phi_approx"}
_SQUARES = {"dot_self", "dot_product", "quad_form", "square", "pow", "^", ".^"}
SHADOW = "#"  # after a variable's name: the numbers of its elements


class Role(Enum):
    PRIOR = auto()
    OWN = auto()  # a density or a tail of data
    SHARED = auto()  # part of the observation that its loop is about
    MIXED = auto()  # a density of a variable that may hold data beside unknowns
    DOUBTFUL = auto()


@dataclass(frozen=True)
class TermRole:
    role: Role
    outcomes: Sequence[Expression] = ()  # the first that is in scope counts
    is_sum: bool = False  # a built-in tail, which adds up over a vector


def _bare_names(node: syntax.Node) -> Iterator[str]:
    """Those that are not just subscripts."""
    match node:
        case Name():
            yield node.name
        case Index() | syntax.Member():
            yield from _bare_names(node.base)
        case syntax.Sampling():
            for part in (node.value, node.distribution):
                yield from _bare_names(part)
        case Call():
            for argument in node.arguments[: 1 if node.function in _SELECTIONS else None]:
                yield from _bare_names(argument)


def _sizes(root: object) -> tuple[object, ...]:
    return tuple((n.dimensions, n.sizes) for n in syntax.walk(root) if isinstance(n, syntax.Sized))


def _summands(node: Expression) -> Iterator[Expression]:
    pending = [node]
    while pending:
        yield (term := pending.pop())
        if isinstance(term, Call) and term.function == "+":
            pending += term.arguments


class TermRoles:
    """`data` says of each variable of data or transformed data whether it is a container."""

    def __init__(self, program: syntax.Program, data: dict[str, bool]) -> None:
        self.data, self.arrays = data, {name for name in data if data[name]}
        self.functions = {each.name for each in program.functions}
        self.parameters = {each.name for each in program.parameters}
        sizes = {n.name for n in syntax.walk(_sizes(program.parameters)) if isinstance(n, Name)}
        self.numbers = {*data} - self.arrays - sizes  # each may be a count, or a prior's constant
        self.from_numbers = {*self.numbers}
        self.wrapped: dict[str, int] = {}  # for a function, the argument it takes a density of
        self.events: set[str] = set()  # functions that score a fixed outcome, such as 0 of n
        for function in program.functions:
            self._read_function(function)
        self.holding: set[str] = set()  # variables that are made from arrays of data
        self.summing: set[str] = set()  # and from densities of data
        self.residuals: set[str] = set()  # or from sums of those arrays and unknowns
        self.densities: set[str] = set()  # or from any density, such as a total of the priors
        blocks = (*program.transformed_parameters, *program.model)
        for names, value in 3 * [each for each in map(_assignment, syntax.walk(blocks)) if each]:
            self._read_assignment(names, value)
        likelihoods = filter(self._is_density_of_data, syntax.walk(program.model))
        self.in_likelihood = {name for each in likelihoods for name in _bare_names(each)} - {*data}
        self.roles: dict[Span, TermRole] = {}
        for statement in program.model:
            self._visit(statement, [], False)

    def _read_function(self, function: syntax.Function) -> None:
        if function.body is None or function.name.endswith(_DENSITIES + _TAILS):
            return
        subjects = self._subjects(function.body, _DENSITIES)
        names = {name for subject in subjects for name in _bare_names(subject)}
        for place, (name, _) in enumerate(function.parameters):
            if names == {name}:
                self.wrapped[function.name] = place
        if self._is_event(function.body):
            self.events.add(function.name)

    def _read_assignment(self, names: set[str], value: Expression) -> None:
        read = set(_bare_names(value))
        is_scored = self._outcomes(value, _DENSITIES + _TAILS) or self._is_event(value)
        if read & (self.arrays | self.holding):
            self.holding |= names
        if read & self.from_numbers:
            self.from_numbers |= names
        if read & self.residuals or any(map(self._is_residual, syntax.walk(value))):
            self.residuals |= names
        if read & self.summing or is_scored or any(map(self._category, _summands(value))):
            self.summing |= names
        if read & self.densities or self._subjects(value, _DENSITIES):
            self.densities |= names

    def _is_event(self, node: syntax.Node) -> bool:
        is_fixed = any(isinstance(each, Literal) for each in self._subjects(node, _DENSITIES))
        return (is_fixed and _is_discrete(node)) or bool(self.events & syntax.called(node))

    def shadow(self, node: Expression) -> Expression | None:
        """The same selection from the numbers of the elements."""
        match node:
            case Name() if node.name in self.data:
                return Name(node.span, node.name + SHADOW)
            case Index() if base := self.shadow(node.base):
                return dataclasses.replace(node, base=base)
            case Call() if node.function in _SELECTIONS:
                first = self.shadow(node.arguments[0])
                return first and dataclasses.replace(node, arguments=(first, *node.arguments[1:]))
            case Call():  # a transformed outcome
                arrays = [each for each in node.arguments if self.arrays & set(_bare_names(each))]
                return next(filter(None, map(self.shadow, arrays or node.arguments)), None)
        return None

    def _is_data(self, node: Expression) -> bool:
        names = set(_bare_names(node))
        return bool(names) and names <= self.data.keys()

    def _is_density_of_data(self, node: syntax.Node) -> bool:
        if isinstance(node, syntax.Sampling):
            return self._is_data(node.value)
        if isinstance(node, Call) and node.function.endswith(_DENSITIES):
            return any(map(self._is_data, node.arguments[:1]))
        return False

    def _category(self, term: syntax.Node) -> Expression | None:
        """The y[n] of log(p[y[n]]), which is a categorical density written by hand."""
        match term:
            case Call(
                function="log", arguments=(Index(subscripts=(*_, Name() | Index() as last)),)
            ):
                if self._is_data(last) and self.arrays & set(_bare_names(last)):
                    return last
        return None

    def _reads_an_effect(self, term: syntax.Node) -> bool:
        """Such as u[n], whose prior may be written by hand beside its observation."""
        return any(
            isinstance(node, Index)
            and self.parameters & set(_bare_names(node))
            and not any(
                isinstance(part, Name) and part.name in self.arrays
                for part in syntax.walk(node.subscripts)
            )
            for node in syntax.walk(term)
        )

    def _is_residual(self, node: syntax.Node) -> bool:
        if not (isinstance(node, Call) and node.function in ("+", "-")):
            return False
        known = {
            name for each in node.arguments if self._is_data(each) for name in _bare_names(each)
        }
        return bool(known & (self.arrays | self.numbers)) and not self._is_data(node)

    def _subjects(self, root: syntax.Node, suffixes: tuple[str, ...]) -> list[Expression]:
        """What comes before each `|` or `~`, in the order of the text."""
        found = []
        for node in syntax.walk(root):
            if isinstance(node, syntax.Sampling) and suffixes is not _TAILS:
                found.append(node.value)
            elif isinstance(node, Call) and node.function in self.wrapped:
                place = self.wrapped[node.function]
                found += node.arguments[place : place + 1] if suffixes is not _TAILS else ()
            elif isinstance(node, Call) and node.arguments and node.function.endswith(suffixes):
                family = node.function.rpartition("_")[0]
                is_old = node.function.endswith("_log") and not node.function.endswith(_TAILS)
                if (not is_old or family in DENSITIES or node.function in self.functions) and (
                    suffixes is not _DENSITIES or not node.function.endswith(_TAILS)
                ):
                    found.append(node.arguments[0])
        return sorted(found, key=lambda each: each.span.start)

    def _outcomes(self, root: syntax.Node, suffixes: tuple[str, ...]) -> list[Expression]:
        return list(filter(self._is_data, self._subjects(root, suffixes)))

    def _visit(self, node: syntax.Node | None, about: list[Expression], is_chosen: bool) -> None:
        """`about` holds the enclosing loops' outcomes; `is_chosen`, that data chose this branch."""
        match node:
            case syntax.Block():
                for each in node.body:
                    self._visit(each, about, is_chosen)
            case syntax.For() | syntax.While():
                own = self._outcomes(node.body, _DENSITIES) or self._outcomes(node.body, _TAILS)
                self._visit(node.body, [*own, *about], is_chosen and bool(about or not own))
            case syntax.If():
                is_chosen |= bool(self.arrays & set(_bare_names(node.condition)))
                for branch in (node.then, node.otherwise):
                    self._visit(branch, about, is_chosen)
            case syntax.Sampling():
                self.roles[node.span] = self._role(node, about, is_chosen)
            case syntax.Increment():
                for term in _summands(node.value):
                    self.roles[term.span] = self._role(term, about, is_chosen)

    def _role(self, term: syntax.Node, about: list[Expression], is_chosen: bool) -> TermRole:
        subjects, tails = self._subjects(term, _DENSITIES), self._subjects(term, _TAILS)
        if outcomes := list(filter(self._is_data, subjects)):
            return TermRole(Role.OWN, outcomes[:1])
        read = set(_bare_names(term))
        if named := {name for subject in subjects for name in _bare_names(subject)}:
            if named & (self.arrays | self.numbers | self.residuals):  # as in y - mu
                return TermRole(Role.DOUBTFUL)
            return TermRole(Role.MIXED if named & self.holding else Role.PRIOR)
        is_event = self._is_event(term)
        if subjects and not is_event:  # such as 0 ~ normal(sum(b), 0.01)
            return TermRole(Role.PRIOR)
        is_tail = bool(tails) and all(map(self._is_data, tails))
        if isinstance(term, Call) and term.function.endswith(_TAILS):  # a censored value
            if is_tail and (not about or tails[0].span.text in [e.span.text for e in about]):
                return TermRole(Role.OWN, tails[:1], term.function not in self.functions)
            is_tail |= isinstance(tails[0], Literal)
        is_about_data = is_event or is_tail or bool(read & (self.arrays | self.summing))
        if not (about or is_about_data) and (category := self._category(term)):
            return TermRole(Role.OWN, [category])
        # The square of a field on a basis is its prior. A total of rates is a likelihood.
        suspect = self.residuals if syntax.called(term) & _SQUARES else self.holding
        is_about_data |= bool(read & suspect - self.densities)
        is_effect = self._reads_an_effect(term)
        if about:
            # It is added once for each observation, as with the mass that a truncation leaves.
            is_repeated = bool(read & self.in_likelihood or read - self.parameters - {*self.data})
            is_repeated |= self._category(term) is not None
            if is_about_data or is_chosen or tails or (is_repeated and not is_effect):
                return TermRole(Role.SHARED, about)
        is_about_data |= is_chosen and not is_effect
        if not (about and is_effect):  # k * log(p) is the same for a likelihood and a beta prior
            is_about_data |= bool(read & self.from_numbers - self.densities)
        is_about_data |= bool(read & self.in_likelihood) and (bool(tails) or _has_mass(term))
        return TermRole(Role.DOUBTFUL if is_about_data else Role.PRIOR)


def _has_mass(term: syntax.Node) -> bool:
    """Whether it looks like the log probability of a range, as log(1 - exp(-rate)) does."""
    names = syntax.called(term)
    return bool(names & _MASSES or ("exp" in names and names & {"log", "log1m"}))


def _is_discrete(term: syntax.Node) -> bool:
    names = syntax.called(term)
    return any(name.startswith(("bernoulli", "binomial", "poisson", "neg_bin")) for name in names)


def _assignment(node: syntax.Node) -> tuple[set[str], Expression] | None:
    if isinstance(node, syntax.Assignment):
        return syntax.assigned(node), node.value
    if isinstance(node, syntax.Declaration) and node.value is not None:
        return {node.name}, node.value
    return None
