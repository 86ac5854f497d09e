"""From the text of a BUGS or JAGS program to its syntax tree.

The union of both syntaxes is accepted; the dialect decides only how tightly `:` binds. No word is
reserved, so each keyword is recognised by the token that follows it.
"""

from contextlib import suppress
from typing import Literal

from lacewing.bugs.embedding import program_tokens
from lacewing.bugs.expression_parser import ExpressionParser
from lacewing.bugs.syntax import (
    Bounds,
    Call,
    Dialect,
    Expression,
    Logical,
    Loop,
    Name,
    Program,
    Statement,
    Stochastic,
    derivative_of,
)
from lacewing.bugs.syntax_errors import no_model, text_after_model
from lacewing.bugs.tokens import BUGS
from lacewing.errors import ModelError, Source
from lacewing.text.tokens import Token, tokenize

_BOUNDS: dict[str, Literal["T", "C", "I"]] = {"T": "T", "C": "C", "I": "I"}
_UNSUPPORTED_TARGETS = {
    "F": "F(...) defines a function for integral or solution, which are not supported yet.",
}


def parse_program(source: Source, dialect: Dialect) -> Program:
    """The program that `source` is, or holds as an R function or string."""
    return _ProgramParser(source, dialect).program()


def parse_expression(source: Source, dialect: Dialect) -> Expression:
    parser = ExpressionParser(tokenize(BUGS, source), dialect)
    expression = parser.expression()
    parser.expect("end", "an operator")
    return expression


def dialect_of_text(source: Source) -> Dialect | None:
    """The dialect that the syntax gives away, if any. Mistakes are left to `parse_program`."""
    try:
        parser = _ProgramParser(source, "jags")
    except ModelError:
        return None
    with suppress(ModelError):
        parser.program()
    if "jags" in parser.dialects_seen and not parser.has_classic_header:
        return "jags"
    return "bugs" if parser.dialects_seen or parser.has_classic_header else None


def _missing_operator(left: str, right: str) -> str:
    return f"Is an operator such as * missing between {left} and {right}?"


class _ProgramParser(ExpressionParser):
    def __init__(self, source: Source, dialect: Dialect) -> None:
        super().__init__(program_tokens(source), dialect)
        self.source = source
        self.has_classic_header = False

    def program(self) -> Program:
        declarations: list[Name] = []
        data: list[Statement] = []
        while self.peek().kind != "{":
            match self.peek().text, self.peek(1).kind:
                case "model", "{":
                    self.take()
                case "data", "{":
                    self.take()
                    self.dialects_seen.add("jags")
                    data += self._block()
                case "var", "name":
                    declarations += self._declarations()
                case "const", "name":
                    data += self._constants()
                case ("model" | "data" | "inits", "name" | ";") if self._skip_classic_header():
                    self.has_classic_header = True
                case _:
                    raise no_model(self.source, self)
            self._skip_semicolons()
        model = self._block()
        closing = self.peek(-1)
        self._skip_semicolons()
        if self.peek().kind != "end":
            raise text_after_model(closing, self.tokens[self.position :])
        return Program(self.source, tuple(declarations), tuple(data), model)

    def _skip_semicolons(self) -> None:
        while self.accept(";"):
            pass

    def _skip_classic_header(self) -> bool:
        """Pass over `model;`, `model name;` or `data x, y in "file";`, if one is here."""
        length = 1
        while self.peek(length).kind in ("name", ",", "string"):
            length += 1
        if self.peek().text == "model":
            is_header = length <= 2 and self.peek(length).kind in (";", "{")
        else:
            is_header = self.peek(length - 1).kind == "string"
        self.position += length * is_header
        return is_header

    def _declarations(self) -> list[Name]:
        self.take()
        self.dialects_seen.add("jags")
        names = [self.variable()]
        while self.accept(","):
            names.append(self.variable())
        return names

    def _constants(self) -> list[Logical]:
        self.take()
        self.has_classic_header = True
        constants: list[Logical] = []
        while not constants or self.accept(","):
            first, target = self.peek(), self.variable()
            self.expect("=")
            value = self.expression()
            constants.append(Logical(self.span_from(first), target, value))
        return constants

    def _block(self) -> tuple[Statement, ...]:
        statements: list[Statement] = []
        with self.nested:
            self.expect("{")
            self._skip_semicolons()
            while not self.accept("}"):
                statements += self._block() if self.peek().kind == "{" else [self._statement()]
                self._skip_semicolons()
        return tuple(statements)

    def _statement(self) -> Statement:
        first = self.peek()
        if first.kind != "name":
            advice = ""
            if first.kind in ("(", "number") and self.peek(-1).kind not in ("{", "}", ";"):
                advice = _missing_operator(self.peek(-1).text, first.text)
            raise self.unexpected("a statement", advice)
        self.refuse_branch()
        if self.peek(1).kind == "(":
            return self._loop() if first.text == "for" else self._linked()
        before = self.peek(-1)
        target = self.variable()
        if self.accept("~"):
            return self._stochastic(first, target)
        if not self._accept_arrow():
            raise self._not_a_statement(before, target)
        value = self.expression()
        return Logical(self.span_from(first), target, value)

    def _accept_arrow(self) -> bool:
        if self.accept("="):
            self.dialects_seen.add("jags")
            return True
        if self.peek().kind == "<" and self.peek(1).kind in ("-", "stray"):
            self.take()
            self.expect("-")
            self.dialects_seen.add("bugs")
            return True
        return self.accept("<-") is not None

    def _not_a_statement(self, before: Token, left: Expression) -> ModelError:
        if self.peek().kind == "stray":
            return self.unexpected("~ or <-")
        advice = "A statement is x ~ distribution(...) or x <- expression. A comment starts with #."
        same_line = "\n" not in self.source.text[before.end : left.span.start]
        if same_line and before.kind in ("name", "number", ")", "]"):
            advice = _missing_operator(before.text, left.span.text)
        if left.span.text == "for":
            advice = "A loop is written for (i in 1:N) { ... }."
        return ModelError(left.span, f"Expected ~ or <- after {left.span.text}.", advice)

    def _loop(self) -> Loop:
        first = self.take()
        self.expect("(")
        counter = self.expect("name", "the name of the loop's counter")
        if self.peek().text != "in":
            raise self.unexpected("the word in", "A loop is written for (i in 1:N) { ... }.")
        self.take()
        values = self.expression()
        self.expect(")", "an operator or )")
        if isinstance(values, Name):
            self.dialects_seen.add("jags")
        if self.peek().kind == "{":
            body = self._block()
        else:
            with self.nested:
                body = (self._statement(),)
        return Loop(self.span_from(first), counter.text, values, body)

    def _linked(self) -> Logical:
        before, first = self.peek(-1), self.peek()
        if first.text in _BOUNDS:
            raise ModelError(
                self.span_from(first),
                f"{first.text}(,) can only follow the distribution after a ~.",
            )
        link = self.call()
        if link.function in _UNSUPPORTED_TARGETS:
            self.dialects_seen.add("bugs")
            raise ModelError(link.span, _UNSUPPORTED_TARGETS[link.function])
        if self.peek().kind == "~":
            raise ModelError(
                link.span,
                "Only a variable can stand on the left of ~.",
                f"Give {link.span.text} a name: z ~ ..., then {link.span.text} <- z. "
                "Subscripts take square brackets.",
            )
        if not self._accept_arrow():
            raise self._not_a_statement(before, link)
        match link.arguments:
            case (Name() as state, Name()) if link.function == "D":
                self.dialects_seen.add("bugs")
                value = self.expression()
                return Logical(self.span_from(first), derivative_of(state), value)
            case _ if link.function == "D":
                raise ModelError(link.span, "A derivative is written D(C[1], t) <- ...")
            case (Name() as target,):
                value = self.expression()
                return Logical(self.span_from(first), target, value, link.function)
        raise ModelError(
            link.span,
            "A link function on the left of <- takes one variable, as in logit(p[i]).",
            "Subscripts take square brackets.",
        )

    def _stochastic(self, first: Token, target: Name) -> Stochastic:
        if self.peek().kind == "name" and self.peek(1).kind == "(":
            distribution = self.call()
        else:
            name = self.expect("name", "a distribution")
            if name.text != "dflat":
                raise self._no_parameters(name)
            distribution = Call(self.span_from(name), name.text, ())
        bounds = []
        while self._at_bounds():
            bounds.append(self._bounds())
        return Stochastic(self.span_from(first), target, distribution, tuple(bounds))

    def _no_parameters(self, name: Token) -> ModelError:
        if self.peek().kind == "stray":
            return self.unexpected("(")
        return ModelError(
            self.span_from(name),
            f"After ~, {name.text} needs its parameters in round brackets, as in dnorm(0, 1).",
            "To define a value by a formula, write <- for ~.",
        )

    def _at_bounds(self) -> bool:
        # `dnorm(0, 1); T(0,)` is how R2jags users get truncation past R's parser.
        ahead = int(self.peek().kind == ";")
        return self.peek(ahead).text in _BOUNDS and self.peek(ahead + 1).kind == "("

    def _bounds(self) -> Bounds:
        self.accept(";")
        first = self.take()
        self.expect("(")
        limits = self.optional_expressions(")")
        span = self.span_from(first)
        if len(limits) != 2:
            raise ModelError(
                span,
                f"{first.text}(,) takes a lower and an upper bound.",
                f"Either may be empty, but the comma stays: {first.text}(0,) or {first.text}(,1).",
            )
        if first.text == "C":
            self.dialects_seen.add("bugs")
        return Bounds(span, _BOUNDS[first.text], limits[0], limits[1])
