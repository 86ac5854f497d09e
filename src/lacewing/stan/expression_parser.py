"""Expressions, parsed by precedence climbing."""

from lacewing.errors import ModelError, Span
from lacewing.stan.syntax import Call, Expression, Index, Literal, Member, Name, Range
from lacewing.stan.tokens import RESERVED, STAN
from lacewing.text.stream import TokenStream
from lacewing.text.tokens import Token, on_one_line

_CHOICE, _OR, _AND, _EQUAL, _COMPARE, _ADD, _MULTIPLY, _LEFT_DIVIDE, _SIGN, _POWER = range(10)
_PRECEDENCE = {
    "?": _CHOICE,
    "||": _OR,
    "&&": _AND,
    **dict.fromkeys(["==", "!="], _EQUAL),
    **dict.fromkeys(["<", "<=", ">", ">="], _COMPARE),
    **dict.fromkeys(["+", "-"], _ADD),
    **dict.fromkeys(["*", "/", "%", ".*", "./"], _MULTIPLY),
    **dict.fromkeys(["\\", "%/%"], _LEFT_DIVIDE),
    **dict.fromkeys(["^", ".^"], _POWER),
}
_TAKE_TEXT = ("print", "reject", "fatal_error")
_LARGEST_INTEGER = 2**53


def complex_numbers(where: Span, what: str) -> ModelError:
    return ModelError(
        where,
        f"{where.text} is {what}, and complex numbers are not supported.",
        "Keep the real and imaginary parts in two real variables.",
    )


class ExpressionParser(TokenStream):
    def __init__(self, tokens: list[Token]) -> None:
        super().__init__(STAN, tokens)

    def expression(self, loosest: int = _CHOICE) -> Expression:
        """An expression whose operators bind at least as tightly as `loosest`."""
        with self.nested:
            return self.operations(self.peek(), self.operand(), loosest)

    def arithmetic(self) -> Expression:
        """An expression that stops at a comparison, as a bound must at its closing >."""
        return self.expression(_ADD)

    def operations(self, first: Token, left: Expression, loosest: int = _CHOICE) -> Expression:
        """The rest of an expression that began at `first` with the operand `left`."""
        while (level := _PRECEDENCE.get(self.peek().kind, -1)) >= loosest:
            operator = self.take().kind
            if level == _CHOICE:
                chosen = self.expression()
                self.expect(":", "the : of condition ? a : b")
                otherwise = self.expression()
                left = Call(self.span_from(first), "?:", (left, chosen, otherwise))
            else:
                right = self.expression(level if level == _POWER else level + 1)
                left = Call(self.span_from(first), operator, (left, right))
        return left

    def operand(self) -> Expression:
        first = self.peek()
        if first.kind in ("-", "!", "+"):
            self.take()
            value = self.expression(_SIGN)
            return value if first.kind == "+" else Call(self.span_from(first), first.kind, (value,))
        value = self._primary(first)
        while True:
            token = self.peek()
            if token.kind == "[":
                self.take()
                subscripts = self.separated(self.subscript, "]")
                value = Index(self.span_from(first), value, subscripts)
            elif token.kind == "'":
                self.take()
                value = Call(self.span_from(first), "'", (value,))
            elif token.kind == "number" and token.text[0] == "." and token.text[1:].isdigit():
                position = _integer(self.take().span, token.text[1:])
                value = Member(self.span_from(first), value, position)
            else:
                return value

    def subscript(self) -> Expression | Range:
        start = self.peek()
        first = self.optional_expression(":", ",", "]")
        if self.accept(":"):
            last = self.optional_expression(",", "]", ")")
            return Range(self.span_from(start), first, last)
        return first or Range(start.span, None, None)

    def optional_expression(self, *followers: str) -> Expression | None:
        return None if self.peek().kind in followers else self.expression()

    def call(self) -> Call:
        name = self.take()
        self.expect("(")
        arguments: tuple[Expression, ...] = ()
        if not self.accept(")"):
            argument = self._printable if name.text in _TAKE_TEXT else self.expression
            arguments = (argument(),)
            if self.accept(",") or (self.accept("|") and self.peek().kind != ")"):
                arguments += self.separated(argument, ")")
            else:
                self.expect(")", "a comma or )")
        function = name.text
        if function == "if_else" and len(arguments) == 3:
            function = "?:"
        elif function == "get_lp" and not arguments:
            function = "target"
        return Call(self.span_from(name), function, arguments)

    def new_name(self, description: str) -> Token:
        token = self.peek()
        if token.text in RESERVED:
            raise self.unexpected(description, f"Stan reserves the word {token.text}.")
        return self.expect("name", description)

    def accept_assignment(self) -> bool:
        """Takes = or the old <-."""
        if self.peek().kind == "<" and self.peek(1).kind in ("-", "stray"):
            self.take()
            self.expect("-")
            return True
        return self.accept("=") is not None

    def end_statement(self) -> None:
        if self.accept(";"):
            return
        last, following = self.peek(-1), self.peek()
        if following.kind in ("}", "end") or not on_one_line(last, following):
            column = Span(last.source, last.end, last.end).column
            problem = f"A semicolon is missing after {last.text}, in column {column}."
            mistake = None if following.kind == "end" else self.underlying_mistake()
            raise mistake or ModelError(last.span, problem, "End each statement with ;.")
        advice = ""
        if following.kind in ("name", "number", "("):
            advice = f"Is a ; or an operator missing between {last.text} and {following.text}?"
        raise self.unexpected("a semicolon", advice)

    def _printable(self) -> Expression:
        text = self.accept("string")
        return Literal(text.span, text.text[1:-1]) if text else self.expression()

    def _primary(self, first: Token) -> Expression:
        match first.kind:
            case "name" if first.text not in RESERVED:
                return (
                    self.call() if self.peek(1).kind == "(" else Name(self.take().span, first.text)
                )
            case "number":
                return _number(self.take())
            case "(":
                self.take()
                inner = self.expression()
                if not self.accept(","):
                    self.expect(")", "an operator or )")
                    return inner
                others = () if self.accept(")") else self.separated(self.expression, ")")
                return Call(self.span_from(first), "()", (inner, *others))
            case "[":
                self.take()
                items = () if self.accept("]") else self.separated(self.expression, "]")
                return Call(self.span_from(first), "[]", items)
            case "{":
                self.take()
                items = self.separated(self.expression, "}")
                return Call(self.span_from(first), "{}", items)
        raise self.unexpected("a number, a name or (")


def _number(token: Token) -> Literal:
    span, digits = token.span, token.text.replace("_", "")
    if digits.endswith("i"):
        raise complex_numbers(span, "imaginary")
    return Literal(span, _integer(span, digits) if digits.isdigit() else float(digits))


def _integer(span: Span, digits: str) -> int:
    if float(digits) >= _LARGEST_INTEGER:
        raise ModelError(span, "This integer is too large.", "Add .0 to make it a real number.")
    return int(float(digits))
