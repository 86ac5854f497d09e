"""From the text of a Stan program, in old or modern syntax, to its syntax tree."""

from lacewing.errors import ModelError, Source, did_you_mean
from lacewing.stan.embedding import is_stan, program_tokens
from lacewing.stan.includes import with_includes
from lacewing.stan.statement_parser import StatementParser
from lacewing.stan.syntax import Declaration, Function, Program, Statement
from lacewing.stan.tokens import BLOCKS
from lacewing.stan.types import VOID, Type
from lacewing.text.tokens import Token, words

__all__ = ["is_stan", "parse_program"]


def parse_program(source: Source) -> Program:
    """The program that `source` is, or holds as an R string."""
    tokens = with_includes(program_tokens(source), (source,), [source])
    return _ProgramParser(tokens).program(source)


class _ProgramParser(StatementParser):
    def __init__(self, tokens: list[Token]) -> None:
        super().__init__(tokens)
        self._headings: dict[str, Token] = {}

    def program(self, source: Source) -> Program:
        if self.peek().kind == "end":
            raise ModelError(
                source.name, "There is no model here: the text is empty or all comments."
            )
        program = Program(
            source,
            self.braced(self._function) if self._open("functions") else (),
            self._inputs("data"),
            self._computed("transformed data"),
            self._inputs("parameters"),
            self._computed("transformed parameters"),
            self._computed("model"),
            self._computed("generated quantities"),
        )
        if self.peek().kind != "end":
            raise self._misplaced_block() or self._not_a_block()
        return program

    def _open(self, block: str) -> bool:
        while self.accept(";"):
            pass
        if self.block_ahead() != block:
            return False
        self._headings[block] = self.peek()
        self.position += len(block.split())
        return True

    def _inputs(self, block: str) -> tuple[Declaration, ...]:
        return self.braced(lambda: self._input(block)) if self._open(block) else ()

    def _computed(self, block: str) -> tuple[Statement, ...]:
        if not self._open(block):
            return ()
        return self.braced(lambda: self.statements(is_local=block == "model"))

    def _input(self, block: str) -> list[Declaration]:
        advice = f"The {block} block only declares variables. Compute in transformed {block}"
        if not self.at_declaration():
            raise self.unexpected("a type", f"{advice}, and put ~ statements in model.")
        declared = self.declarations(is_local=False)
        for each in declared:
            if each.value:
                raise ModelError(
                    each.span, f"{each.name} cannot be given a value here.", f"{advice}."
                )
            self.jacobian_is_variable |= each.name == "jacobian"
        return declared

    def _function(self) -> list[Function]:
        first = self.peek()
        result = VOID if self.accept_word("void") else self.unsized()
        name = self.new_name("a function's name")
        self.expect("(", advice="The functions block holds only functions.")
        parameters = () if self.accept(")") else self.separated(self._parameter, ")")
        span = self.span_from(first)
        self.jacobian_is_variable = "jacobian" in dict(parameters)
        body = None if self.accept(";") else self.body()
        self.jacobian_is_variable = False
        return [Function(span, name.text, result, parameters, body)]

    def _parameter(self) -> tuple[str, Type]:
        self.accept_word("data")
        declared = self.unsized()
        name = self.new_name("an argument's name")
        if self.peek().kind == "[":
            raise self.unexpected("a comma or )", f"Write array[] {declared} {name.text}.")
        return name.text, declared

    def _misplaced_block(self) -> ModelError | None:
        if (block := self.block_ahead()) is None:
            return None
        where = self.peek().span
        if block in self._headings:
            line = self._headings[block].span.line
            problem = f"There is already a {block} block, on line {line}."
            return ModelError(where, problem, "Join the two into one.")
        later = next(name for name in self._headings if BLOCKS.index(name) > BLOCKS.index(block))
        line = self._headings[later].span.line
        return ModelError(
            where,
            f"The {block} block must come before the {later} block on line {line}.",
            f"The order is {', '.join(BLOCKS)}.",
        )

    def _not_a_block(self) -> ModelError:
        ahead = self.tokens[self.position : self.position + 3]
        heading, brace, _ = words(ahead).partition(" {")
        for block in BLOCKS:
            if words(ahead).startswith(block + " "):
                self.position += len(block.split())
                return self.unexpected(f"{{ after {block}")
        advice = did_you_mean(heading, BLOCKS) if brace else ""
        if not advice and self._headings and self.peek(-1).kind == "}":
            advice = (
                f"The }} on line {self.peek(-1).span.line} ends the {list(self._headings)[-1]} "
                "block. Look for a } too many, or a missing {, on or before that line."
            )
        return self.unexpected("a block such as data, parameters or model", advice)
