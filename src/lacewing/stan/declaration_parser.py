"""Declarations of variables, and the types of functions."""

from dataclasses import replace

from lacewing.errors import ModelError, did_you_mean
from lacewing.stan.expression_parser import ExpressionParser, complex_numbers
from lacewing.stan.syntax import Declaration, Expression, Sized
from lacewing.stan.tokens import BASIC_TYPES, COMPLEX_TYPES, RESERVED, SIZE_COUNTS, TYPE_WORDS
from lacewing.stan.types import Type
from lacewing.text.brackets import after_brackets
from lacewing.text.tokens import Token, on_one_line

_BOUNDS, _SCALING = {"lower", "upper"}, {"offset", "multiplier"}
_FOREIGN_TYPES = {"double": "real", "float": "real", "numeric": "real", "integer": "int"}


class DeclarationParser(ExpressionParser):
    def at_declaration(self) -> bool:
        """Told by shape, since `array` may be a variable and a type may be misspelt."""
        first = self.peek()
        if first.kind != "name" or first.text in RESERVED:
            return first.text in BASIC_TYPES
        if self.peek(1).kind == "<":
            return self.peek(2).kind == "name" and self.peek(3).kind == "="
        if first.text in TYPE_WORDS:
            return self.tokens[after_brackets(self.tokens, self.position + 1)].kind == "name"
        after = self.position + 1
        if self.peek(1).kind == "[":
            after = after_brackets(self.tokens, after)
        return self.tokens[after].kind == "name" and on_one_line(first, self.tokens[after])

    def declarations(self, *, is_local: bool) -> list[Declaration]:
        """A type and its variables, up to and including the semicolon."""
        first = self.peek()
        sized = self._sized(is_local)
        declared = [self._variable(first, sized)]
        while self.accept(","):
            declared.append(self._variable(self.peek(), sized))
        self.end_statement()
        return declared

    def unsized(self) -> Type:
        """The type of a function's argument or result."""
        with self.nested:
            dimensions = self._unsized_dimensions() if self.accept_word("array") else 0
            if self.accept_word("tuple"):
                self.expect("(")
                element = Type("tuple", members=self.separated(self.unsized, ")"))
            else:
                element = Type(self._type_word(BASIC_TYPES).text)
            if not dimensions and self.peek().kind == "[":
                dimensions = self._unsized_dimensions()
        if self.peek().kind == "<":
            raise self.unexpected("a name", "The types of a function take no bounds.")
        return element.array(dimensions)

    def _unsized_dimensions(self) -> int:
        self.expect("[")
        count = 1
        while self.accept(","):
            count += 1
        advice = "The types of a function take no sizes: write vector x, or array[] real x."
        self.expect("]", "a comma or ]", advice)
        return count

    def _variable(self, first: Token, sized: Sized) -> Declaration:
        name = self.new_name("a variable's name")
        if self.peek().kind == "[":
            if sized.dimensions:
                raise self.unexpected("a semicolon", "Put all the dimensions in array[...].")
            sized = replace(sized, dimensions=self._sizes())
        if self.peek().kind == "[":
            raise self.unexpected("one pair of square brackets", "Write [M, N] for [M][N].")
        if self.peek().kind == "<" and self.peek(1).kind == "name":
            raise self.unexpected("a semicolon", _where_bounds_go(sized.kind))
        value = self.expression() if self.accept_assignment() else None
        return Declaration(self.span_from(first), name.text, sized, value)

    def _sized(self, is_local: bool) -> Sized:
        first = self.peek()
        dimensions = self._sizes() if self.accept_word("array") else ()
        if self.accept_word("tuple"):
            with self.nested:
                self.expect("(")
                members = self.separated(lambda: self._sized(is_local), ")")
            return Sized(self.span_from(first), "tuple", dimensions, members=members)
        word = self._type_word(tuple(SIZE_COUNTS))
        kind = word.text
        limits = self._limits(kind) if self.peek().kind == "<" else {}
        sizes = self._sizes() if self.peek().kind == "[" else ()
        span = self.span_from(first)
        if len(sizes) not in SIZE_COUNTS[kind]:
            raise self.underlying_mistake() or _wrong_sizes(word, len(sizes))
        if self.peek().kind == "<":
            raise self.unexpected("a variable's name", _where_bounds_go(kind))
        if is_local and (limits or kind not in BASIC_TYPES):
            raise ModelError(
                span,
                "A local variable cannot have a constraint.",
                "Give it a plain type, or declare it in parameters or a transformed block.",
            )
        lower, upper = limits.get("lower"), limits.get("upper")
        offset, multiplier = limits.get("offset"), limits.get("multiplier")
        return Sized(span, kind, dimensions, sizes, lower, upper, offset, multiplier)

    def _type_word(self, allowed: tuple[str, ...]) -> Token:
        word = self.peek()
        if word.text in allowed:
            return self.take()
        if word.text in COMPLEX_TYPES:
            raise complex_numbers(word.span, "a complex type")
        if word.text in SIZE_COUNTS:
            advice = "The types of a function have no constraints: write vector or matrix."
        elif word.text in _FOREIGN_TYPES:
            advice = f"Did you mean {_FOREIGN_TYPES[word.text]}?"
        else:
            advice = did_you_mean(word.text, {*allowed, "array", "tuple"})
        raise self.unexpected("a type", advice)

    def _sizes(self) -> tuple[Expression, ...]:
        self.expect("[")
        if self.peek().kind in (",", "]"):
            raise self.unexpected("a size", "A variable is declared with all its sizes.")
        return self.separated(self.expression, "]")

    def _limits(self, kind: str) -> dict[str, Expression]:
        opener = self.take()
        limits: dict[str, Expression] = {}
        while not limits or self.accept(","):
            word = self.peek()
            if word.text not in _BOUNDS | _SCALING:
                advice = did_you_mean(word.text, _BOUNDS | _SCALING)
                raise self.unexpected("lower, upper, offset or multiplier", advice)
            if word.text in limits:
                raise ModelError(word.span, f"{word.text} is given twice.")
            self.take()
            self.expect("=")
            limits[word.text] = self.arithmetic()
        self.expect(">", "a comma or >")
        span, given = self.span_from(opener), limits.keys()
        if kind not in BASIC_TYPES:
            raise ModelError(span, f"{kind} has a constraint of its own and takes no other.")
        if given & _SCALING and (kind == "int" or given & _BOUNDS):
            other = "an int" if kind == "int" else "lower or upper"
            raise ModelError(span, f"offset and multiplier cannot be used with {other}.")
        return limits


def _example_sizes(kind: str) -> str:
    return ("", "[N]", "[M, N]")[SIZE_COUNTS.get(kind, (0,))[0]]


def _where_bounds_go(kind: str) -> str:
    return f"Bounds come straight after the type, as in {kind}<lower=0>{_example_sizes(kind)} x."


def _wrong_sizes(word: Token, given: int) -> ModelError:
    kind, counts = word.text, SIZE_COUNTS[word.text]
    wanted = " or ".join(("no size", "one size", "two sizes")[count] for count in counts)
    example = f"{kind}{_example_sizes(kind)}" if counts[0] else f"array[N] {kind}"
    problem = f"{kind} takes {wanted}, but has {given or 'none'}."
    return ModelError(word.span, problem, f"Write it as in {example} x.")
