"""The text of a formula as a tree, with R's precedence."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from lacewing.errors import ModelError, Source, Span
from lacewing.text.stream import TokenStream
from lacewing.text.tokens import Language, Token, tokenize

LONGEST_FORMULA = 20_000
_DEEPEST_TREE = 60
_CONFIGURED = ("cut", "poly")  # their later arguments may be words, such as Inf and TRUE

_TOKEN = re.compile(
    r"""
      (?P<skip>    \s+ )
    | (?P<number>  (?:[0-9]+\.?[0-9]*|\.[0-9]+) (?:[eE][-+]?[0-9]+)? (?![\w.]) )
    | (?P<name>    [\w.]+ )
    | (?P<quoted>  `[^`]+` )
    | (?P<string>  "[^"]*" | '[^']*' )
    | (?P<symbol>  %in% | [<>=!]= | \|\| | && | \*\* | [-+*/^:<>=!~,()|&] )
    | (?P<stray>   . )
    """,
    re.VERBOSE | re.DOTALL,
)
_BACKTICKS = "Put a column's name in backticks if it holds spaces or symbols: `birth weight`."
_FORMULA = Language(
    "formula",
    _TOKEN,
    outside_brackets=("~",),
    advice={
        **dict.fromkeys(["name", "number", "%", "[", "#", ";"], _BACKTICKS),
        **dict.fromkeys("`\"'", "This quotation is never closed."),
        "$": "Name the column alone, with no $.",
        "=": "The outcome is followed by ~. To compare two values, write ==.",
    },
)
_OR, _AND, _NOT, _COMPARE, _ADD, _MULTIPLY, _IN, _COLON, _SIGN, _POWER = range(1, 11)
_PRECEDENCE = {
    **dict.fromkeys(["|", "||"], _OR),
    **dict.fromkeys(["&", "&&"], _AND),
    **dict.fromkeys(["<", "<=", ">", ">=", "==", "!="], _COMPARE),
    **dict.fromkeys(["+", "-"], _ADD),
    **dict.fromkeys(["*", "/"], _MULTIPLY),
    "%in%": _IN,
    ":": _COLON,
    **dict.fromkeys(["^", "**"], _POWER),
}


@dataclass(frozen=True, eq=False)
class Node:
    """`a - b + c` is one operator "+" of a, the operator "-" of b, and c. Brackets are "("."""

    span: Span
    kind: Literal["name", "number", "string", "operator", "call"]
    text: str
    operands: tuple["Node", ...] = ()
    keywords: tuple[tuple[str, "Node"], ...] = ()
    depth: int = 0

    def is_operator(self, *symbols: str) -> bool:
        return self.kind == "operator" and self.text in symbols

    def is_call(self, *functions: str) -> bool:
        return self.kind == "call" and self.text in functions

    @property
    def bare(self) -> "Node":
        return self.operands[0].bare if self.is_operator("(") else self

    def columns(self) -> Iterator["Node"]:
        """The names that it reads. Keywords, such as `ref=`, hold only constants."""
        if self.kind == "name":
            yield self
        for operand in self.operands[:1] if self.is_call(*_CONFIGURED) else self.operands:
            yield from operand.columns()

    def __str__(self) -> str:
        parts = [str(operand) for operand in self.operands]
        if self.kind == "call":
            parts += [f"{name}={value}" for name, value in self.keywords]
            return f"{self.text}({','.join(parts)})"
        if self.kind != "operator":
            return f'"{self.text}"' if self.kind == "string" else self.text
        if self.text == "(":
            return f"({parts[0]})"
        if len(parts) == 1:
            return self.text + parts[0]
        return self.text.join(parts).replace("+-", "-")


@dataclass(frozen=True)
class Formula:
    response: Node | None
    predictors: Node


def parse_formula(text: str, name: str = "the formula") -> Formula:
    """`y ~ x`, `~ x` or `x`. `name` is what messages call it."""
    if len(text) > LONGEST_FORMULA:
        advice = "A full stop stands for every other column: y ~ ."
        raise ModelError(name, f"this is longer than {LONGEST_FORMULA:,} characters.", advice)
    parser = _Parser(_FORMULA, tokenize(_FORMULA, Source(name, text)))
    left = None if parser.peek().kind == "~" else parser.expression()
    if left is not None and parser.peek().kind == "end":
        return Formula(None, left)
    parser.expect("~", "an operator or ~")
    right = parser.expression()
    parser.expect("end", "an operator such as +")
    return Formula(left, right)


class _Parser(TokenStream):
    def expression(self, loosest: int = 0) -> Node:
        first = self.peek()
        with self.nested:
            left = self._operand()
            while (level := _PRECEDENCE.get(self.peek().kind, -1)) >= loosest:
                if level == _ADD:
                    left = self._sum(first, left)
                else:
                    symbol = self.take().kind.replace("**", "^").replace("&&", "&")
                    right = self.expression(level if level == _POWER else level + 1)
                    left = self._branch(first, "operator", symbol, (left, right))
        return left

    def _sum(self, first: Token, left: Node) -> Node:
        parts = [left]
        while sign := self.accept("+") or self.accept("-"):
            part = self.expression(_ADD + 1)
            parts.append(part if sign.kind == "+" else self._branch(sign, "operator", "-", (part,)))
        return self._branch(first, "operator", "+", tuple(parts))

    def _branch(
        self,
        first: Token,
        kind: Literal["operator", "call"],
        text: str,
        operands: tuple[Node, ...],
        keywords: tuple[tuple[str, Node], ...] = (),
    ) -> Node:
        depth = 1 + max(node.depth for node in [*operands, *dict(keywords).values()])
        if depth > _DEEPEST_TREE:
            problem = f"Operations are nested more than {_DEEPEST_TREE} deep here."
            raise ModelError(self.span_from(first), problem, "Compute a column for this part.")
        return Node(self.span_from(first), kind, text, operands, keywords, depth)

    def _operand(self) -> Node:
        token = self.peek()
        match token.kind:
            case "number":
                return Node(self.take().span, "number", token.text)
            case "quoted" | "string":
                kind: Literal["name", "string"] = "name" if token.kind == "quoted" else "string"
                return Node(self.take().span, kind, token.text[1:-1])
            case "name":
                self.take()
                return (
                    self._call(token) if self.accept("(") else Node(token.span, "name", token.text)
                )
            case "(":
                self.take()
                inner = self.expression()
                self.expect(")", "an operator or )")
                return self._branch(token, "operator", "(", (inner,))
            case "+":
                self.take()
                return self.expression(_SIGN)
            case "-" | "!":
                self.take()
                operand = self.expression(_SIGN if token.kind == "-" else _NOT)
                return self._branch(token, "operator", token.kind, (operand,))
        raise self.unexpected("a column, a number or (")

    def _call(self, function: Token) -> Node:
        def argument() -> tuple[str, Node]:
            name = ""
            if self.peek().kind == "name" and self.peek(1).kind == "=":
                name = self.take().text
                self.take()
            return name, self.expression()

        arguments = self.separated(argument, ")")
        return self._branch(
            function,
            "call",
            re.sub(r"^(?:np|numpy)\.", "", function.text),
            tuple(node for name, node in arguments if not name),
            tuple((name, node) for name, node in arguments if name),
        )
