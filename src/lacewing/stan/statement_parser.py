"""Statements. Only the words that Stan has always reserved are keywords everywhere."""

from collections.abc import Callable
from typing import TypeVar

from lacewing.errors import ModelError
from lacewing.stan.declaration_parser import DeclarationParser
from lacewing.stan.syntax import (
    Assignment,
    Block,
    Call,
    Expression,
    For,
    If,
    Increment,
    Index,
    Jump,
    Member,
    Name,
    Procedure,
    Range,
    Sampling,
    Statement,
    While,
)
from lacewing.stan.tokens import BLOCKS
from lacewing.text.brackets import after_brackets, unclosed_brace
from lacewing.text.tokens import Token, words

_Item = TypeVar("_Item")

_COMPOUND = ("+=", "-=", "*=", "/=", ".*=", "./=")
_BLOCK_WORDS = {block.split()[0] for block in BLOCKS}
_LOOP = "A loop is written for (i in 1:N) { ... }."


class StatementParser(DeclarationParser):
    # In old programs `jacobian += x` adds to a variable of that name.
    jacobian_is_variable = False

    def block_ahead(self) -> str | None:
        """The name of the program block that opens here, if one does."""
        if self.peek().text not in _BLOCK_WORDS:
            return None
        ahead = words(self.tokens[self.position : self.position + 3])
        return next((block for block in BLOCKS if ahead.startswith(block + " {")), None)

    def braced(self, items: Callable[[], list[_Item]]) -> tuple[_Item, ...]:
        """All that `items` reads between a pair of braces."""
        start, opener = self.position, self.expect("{")
        found: list[_Item] = []
        while not self.accept("}"):
            if self.peek().kind == "end" or self.block_ahead():
                raise unclosed_brace(self.tokens[start : self.position], opener)
            if not self.accept(";"):
                found += items()
        return tuple(found)

    def statements(self, is_local: bool = True) -> list[Statement]:
        """One statement, or the several that a declaration may be."""
        if not self.at_declaration():
            with self.nested:
                return [self._statement()]
        declared = self.declarations(is_local=is_local)
        self.jacobian_is_variable |= any(each.name == "jacobian" for each in declared)
        return [*declared]

    def body(self) -> Statement:
        """Of a loop, a branch or a function."""
        first = self.peek()
        if not self.at_declaration():
            return self.statements()[0]
        declared = self.declarations(is_local=True)
        return Block(self.span_from(first), tuple(declared))

    def _statement(self) -> Statement:
        first = self.peek()
        match first.text:
            case ";":
                return Block(self.take().span, ())
            case "{" if self.tokens[after_brackets(self.tokens, self.position)].kind != "~":
                return self._block(first)
            case "profile" if self.peek(1).kind == "(" and self.peek(2).kind == "string":
                self.position += 3
                self.expect(")")
                return self._block(first)
            case "for":
                return self._loop()
            case "while":
                condition, body = self._condition(), self.body()
                return While(self.span_from(first), condition, body)
            case "if":
                condition, body = self._condition(), self.body()
                otherwise = self.body() if self.accept_word("else") else None
                return If(self.span_from(first), condition, body, otherwise)
            case "else":
                advice = "Put braces around the statements between if and else."
                raise ModelError(first.span, "This else follows no if.", advice)
        statement = self._simple(first)
        self.end_statement()
        return statement

    def _block(self, first: Token) -> Block:
        outside = self.jacobian_is_variable
        body = self.braced(self.statements)
        self.jacobian_is_variable = outside
        return Block(self.span_from(first), body)

    def _condition(self) -> Expression:
        keyword = self.take()
        self.expect("(", f"( after {keyword.text}")
        condition = self.expression()
        self.expect(")", "an operator or )")
        return condition

    def _loop(self) -> For:
        first = self.take()
        self.expect("(", advice=_LOOP)
        if self.peek().text == "int":
            raise self.unexpected("the name of the loop's counter", _LOOP)
        counter = self.new_name("the name of the loop's counter")
        if not self.accept_word("in"):
            raise self.unexpected("the word in", _LOOP)
        start, lowest = self.peek(), self.expression()
        highest = self.expression() if self.accept(":") else None
        over = Range(self.span_from(start), lowest, highest) if highest else lowest
        self.expect(")", "an operator or )")
        body = self.body()
        return For(self.span_from(first), counter.text, over, body)

    def _simple(self, first: Token) -> Statement:
        """A statement that ends in a semicolon, without it."""
        if first.text in ("break", "continue", "return"):
            self.take()
            value = self.optional_expression(";", "}") if first.text == "return" else None
            return Jump(self.span_from(first), first.text, value)
        if self._accept_increment():
            amount = self.expression()
            return Increment(self.span_from(first), amount)
        if first.kind not in ("name", "number", "(", "[", "{", "-", "+", "!"):
            raise self.unexpected("a statement")
        left = self.operand()
        operator = self.take().kind[:-1] if self.peek().kind in _COMPOUND else None
        if operator or self.accept_assignment():
            _verify_assignable(left)
            right = self.expression()
            return Assignment(self.span_from(first), left, right, operator)
        left = self.operations(first, left)
        if self.accept("~"):
            return self._sampling(first, left)
        match left:
            case Call(function="increment_log_prob", arguments=(amount,)):
                return Increment(left.span, amount)
            case Call(function=function) if function.isidentifier():
                return Procedure(left.span, left)
        if self.peek().kind == "=":
            _verify_assignable(left)
        raise self.unexpected(
            f"~ or = after {left.span.text}",
            "A statement is x ~ distribution(...); or x = expression;. A comment starts with //.",
        )

    def _accept_increment(self) -> bool:
        word = self.peek().text
        if word == "target" or (word == "jacobian" and not self.jacobian_is_variable):
            length = 2 if self.peek(1).kind == "+=" else 0
        elif word == "lp__":
            # In the oldest form, `lp__ <- lp__ - x`, the sign is left to be read as part of x.
            ahead = words(self.tokens[self.position + 1 : self.position + 5])
            length = 4 if ahead in ("< - lp__ +", "< - lp__ -") else 0
        else:
            return False
        self.position += length
        return length > 0

    def _sampling(self, first: Token, value: Expression) -> Sampling:
        name = self.expect("name", "a distribution")
        if self.peek().kind != "(":
            advice = "A distribution takes round brackets, as in normal(0, 1) or std_normal()."
            raise self.unexpected(f"( after {name.text}", advice)
        self.position -= 1
        distribution = self.call()
        truncation = self._truncation() if self.peek().text == "T" else None
        return Sampling(self.span_from(first), value, distribution, truncation)

    def _truncation(self) -> Range:
        first = self.take()
        advice = "Truncation is written T[lower, upper]. Either may be empty, but the comma stays."
        self.expect("[", advice=advice)
        lower = self.optional_expression(",", "]")
        self.expect(",", "a comma", advice)
        upper = self.optional_expression("]")
        self.expect("]", advice=advice)
        return Range(self.span_from(first), lower, upper)


def _verify_assignable(target: Expression) -> None:
    if isinstance(target, Call) and target.function == "()":
        for part in target.arguments:
            _verify_assignable(part)
        return
    base = target
    while isinstance(base, Index | Member):
        base = base.base
    if not isinstance(base, Name):
        raise ModelError(
            target.span,
            f"Only a variable or a part of one can be assigned to, and {target.span.text} is not.",
            "Subscripts take square brackets. For logit(p) = x, write p = inv_logit(x).",
        )
