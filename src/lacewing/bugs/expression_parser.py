"""Expressions, parsed by precedence climbing."""

from lacewing.bugs.syntax import Call, Dialect, Expression, Name, Number
from lacewing.bugs.tokens import BUGS
from lacewing.errors import ModelError
from lacewing.text.stream import TokenStream
from lacewing.text.tokens import Token

_BUGS_RANGE, _OR, _AND, _NOT, _COMPARE, _ADD, _MULTIPLY, _SPECIAL, _JAGS_RANGE, _SIGN, _POWER = (
    range(1, 12)
)
_PRECEDENCE = {
    "||": _OR,
    "&&": _AND,
    **dict.fromkeys(["<", "<=", ">", ">=", "==", "!="], _COMPARE),
    **dict.fromkeys(["+", "-"], _ADD),
    **dict.fromkeys(["*", "/"], _MULTIPLY),
    **dict.fromkeys(["%*%", "%%", "%/%"], _SPECIAL),
    **dict.fromkeys(["^", "**"], _POWER),
}


class ExpressionParser(TokenStream):
    """A cursor over tokens that reads expressions, and notes syntax that only one dialect has."""

    def __init__(self, tokens: list[Token], dialect: Dialect) -> None:
        super().__init__(BUGS, tokens)
        self.dialects_seen: set[Dialect] = set()
        self._precedence = _PRECEDENCE | {":": _BUGS_RANGE if dialect == "bugs" else _JAGS_RANGE}

    def expression(self, loosest: int = 0) -> Expression:
        """An expression whose operators bind at least as tightly as `loosest`."""
        first = self.peek()
        with self.nested:
            left = self._operand()
            while (level := self._precedence.get(self.peek().kind, -1)) >= loosest:
                operator = self.take().kind.replace("**", "^")
                right = self.expression(level if operator == "^" else level + 1)
                left = Call(self.span_from(first), operator, (left, right))
                if level in (_OR, _AND, _COMPARE, _SPECIAL):
                    self.dialects_seen.add("jags")
                if level == _COMPARE and self._precedence.get(self.peek().kind) == _COMPARE:
                    raise ModelError(
                        self.span_from(self.peek()),
                        "Comparisons cannot be chained.",
                        "Write a < b && b < c for a < b < c.",
                    )
        return left

    def variable(self) -> Name:
        name = self.expect("name", "a variable's name")
        subscripts = self.optional_expressions("]") if self.accept("[") else ()
        if self.peek().kind == "[":
            raise self.unexpected("one pair of square brackets", "Write x[i, j] for x[i][j].")
        return Name(self.span_from(name), name.text, subscripts)

    def call(self) -> Call:
        name = self.expect("name")
        self.expect("(")
        arguments = () if self.accept(")") else self.separated(self.expression, ")")
        return Call(self.span_from(name), name.text, arguments)

    def optional_expressions(self, closer: str) -> tuple[Expression | None, ...]:
        """A list up to and including `closer`, in which any place may be empty."""
        return self.separated(
            lambda: None if self.peek().kind in (",", closer) else self.expression(), closer
        )

    def refuse_branch(self) -> None:
        token = self.peek()
        if token.text in ("if", "while") and self.peek(1).kind == "(":
            raise ModelError(
                self.span_from(token),
                f"The BUGS language has no {'if or else' if token.text == 'if' else 'while'}.",
                "Choose between values with x <- ifelse(condition, a, b), or with step() and "
                "equals(). To treat some rows differently, loop over those rows.",
            )

    def _unsubscripted_call(self) -> Call:
        call = self.call()
        if self.peek().kind == "[":
            raise ModelError(
                call.span,
                f"Only a variable can take a subscript, and {call.span.text} is not one.",
                f"Give it a name first, as in v <- {call.span.text}, and then use v[...].",
            )
        return call

    def _operand(self) -> Expression:
        token = self.peek()
        match token.kind:
            case "number":
                return Number(self.span_from(self.take()), float(token.text.rstrip("L")))
            case "name":
                self.refuse_branch()
                return self._unsubscripted_call() if self.peek(1).kind == "(" else self.variable()
            case "(":
                self.take()
                inner = self.expression()
                self.expect(")", "an operator or )")
                return inner
            case "+":
                self.take()
                return self.expression(_SIGN)
            case "-" | "!":
                self.take()
                if token.kind == "!":
                    self.dialects_seen.add("jags")
                operand = self.expression(_SIGN if token.kind == "-" else _NOT)
                return Call(self.span_from(token), token.kind, (operand,))
        raise self.unexpected("a number, a name or (")
