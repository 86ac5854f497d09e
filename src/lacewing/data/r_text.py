"""Text in R's notation: dumps, `dput` output and BUGS lists, with any rectangular tables."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Literal

import numpy as np

from lacewing.data.cells import Numbers
from lacewing.data.columns import Column, factor_column
from lacewing.data.dataset import Contents
from lacewing.data.r_values import FUNCTIONS, Call, Tally, Value, sequence, settle_order
from lacewing.data.rectangular import HEADING, read_rectangular
from lacewing.data.variables import add_variable
from lacewing.errors import ModelError, Source, Span

_DEEPEST_NESTING = 50
_CONSTANTS = {
    **dict.fromkeys(["NA", "NaN", "NA_real_", "NA_integer_", "NA_character_"], np.nan),
    "Inf": np.inf,
    "TRUE": 1.0,
    "T": 1.0,
    "FALSE": 0.0,
    "F": 0.0,
}
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`[^`]*`"""
_BLANK = re.compile(r"(?:[\s\u200b\ufeff]+|#[^\n]*)*+")
_WORD = re.compile(r"(?:[^\W\d_]|\.)[\w.]*")
_STRING = re.compile(_QUOTED, re.DOTALL)
_NUMBER = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?L?")
# Published BUGS files have line breaks inside `.Dim`.
_LABEL = re.compile(rf"({_QUOTED}|\.\s+(?:Dim|Data)|{_WORD.pattern})\s*(?:=|<-)")
_NUMBER_RUN = re.compile(r"[-+.,0-9A-Za-z_ \t\n]{100,500000}")
_RUN_SPELLINGS = {"L,": ",", "NA_real_": "nan", "NA": "nan", "TRUE": " 1 ", "FALSE": " 0 "}
_ONLY_VALUES = "No R is run: a data file holds values only, as R's dump() writes them."


def read_r_text(source: Source) -> Contents:
    return _Reader(source).contents()


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source, self.text, self.position = source, source.text, 0
        self.result = Contents(source.name)
        self.defined: dict[str, Value] = {}
        self.open_brackets: list[int] = []
        self.tally = Tally()
        self.no_run_before = 0
        self.saw_r_only_syntax = False

    def contents(self) -> Contents:
        dialects: set[Literal["bugs", "jags"]] = set()
        while self._skip_blank() < len(self.text):
            start = self.position
            if re.compile(HEADING).match(self.text, start):
                columns, self.position = read_rectangular(self.source, start)
                self.result.variables += columns
                dialects.add("bugs")
            elif name := self._label():
                value = self.defined[name] = self._value()
                self._define(name, value, start, "dump" if value.members is None else "r list")
                if value.members is None:
                    dialects.add("jags")
            elif re.compile(r"(list|structure)\s*\(").match(self.text, start):
                self._define("", self._value(), start, "bare list")
                self._accept(")")  # BUGS stops at the list's end, so real files have one too many
                if not self.saw_r_only_syntax:
                    dialects.add("bugs")
            else:
                raise self._unexpected(
                    "list(...), name <- value, or a heading such as x[]",
                    f"Start a title or a remark with #. {_ONLY_VALUES}",
                )
            self._accept(";")
        self.result.dialect = dialects.pop() if len(dialects) == 1 else None
        return self.result

    def _define(
        self,
        name: str,
        value: Value,
        start: int,
        setting: Literal["dump", "r list", "bare list"],
        is_column: bool = False,
    ) -> None:
        span = Span(self.source, start, start + 1)
        if value.members is not None:
            for member in value.members:
                if not member.name or (member.members is not None and not member.is_frame):
                    raise ModelError(
                        Span(self.source, member.start, member.start + 1),
                        "Each item of a list must be a name with numbers, as in list(N = 3).",
                        "Initial values take a file for each chain.",
                    )
                self._define(member.name, member, member.start, setting, value.is_frame)
        elif not name:
            raise ModelError(span, "This value has no name.", "Write name <- before it.")
        elif not value.is_null:
            values = settle_order(name, value, setting, span)
            values = np.atleast_1d(values) if is_column else values
            cells = values.ravel()
            if value.levels:
                column = factor_column(name, cells, value.levels)
            else:
                column = Column(name, cells if cells.dtype.kind == "f" else cells.tolist())
            add_variable(self.result, name, column, values.shape, is_column, span)

    def _skip_blank(self) -> int:
        if blank := _BLANK.match(self.text, self.position):
            self.position = blank.end()
        return self.position

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self._skip_blank()):
            self.position = match.end()
        return match

    def _accept(self, symbol: str) -> bool:
        found = self.text.startswith(symbol, self._skip_blank())
        self.position += found
        return found

    def _label(self) -> str:
        match = self._match(_LABEL)
        return "".join(match[1].strip("\"'`").split()) if match else ""

    def _unexpected(self, expected: str, advice: str = "") -> ModelError:
        start = self._skip_blank()
        at_statement = re.compile(r"\Z|\S+\s*<-|list\s*\(").match(self.text, start)
        if at_statement and self.open_brackets:
            span = Span(self.source, self.open_brackets[-1], self.open_brackets[-1] + 1)
            return ModelError(span, f"The ( in column {span.column} is never closed.")
        word = re.compile(r"[\w.]{1,30}|.?").match(self.text, start)
        span = Span(self.source, start, word.end() if word else start)
        found = f"found {span.text} in column {span.column}" if span.text else "the file ends"
        if not span.text.isascii():
            advice = "It may have come from a PDF or a word processor. Retype it."
        elif span.text and span.text in "+-*/^$[":
            advice = _ONLY_VALUES
        return ModelError(span, f"Expected {expected}, but {found}.", advice)

    def _value(self) -> Value:
        start = self._skip_blank()
        value = self._signed()
        if self._accept(":"):
            self.saw_r_only_syntax = True
            last = self._signed()
            span = Span(self.source, start, self.position)
            value = sequence(Call(":", span, [value, last], self.tally))
        return value

    def _signed(self) -> Value:
        negative = self._accept("-") or self._accept("\u2212")
        if not negative:
            self._accept("+")
        start = self._skip_blank()
        value = self._atom()
        if negative and (value.is_text or value.members is not None):
            raise ModelError(Span(self.source, start, self.position), "This is not a number.")
        return replace(value, array=np.asarray(-value.array)) if negative else value

    def _atom(self) -> Value:
        if number := self._match(_NUMBER):
            is_integer = number[0].endswith("L")
            self.saw_r_only_syntax |= is_integer
            return Value(np.array(float(number[0].rstrip("L"))), is_integer=is_integer)
        if string := self._match(_STRING):
            return Value(np.array(re.sub(r"\\([\\\"'])", r"\1", string[0][1:-1]), object))
        if not (word := self._match(_WORD)):
            raise self._unexpected("a value", "Write NA for a missing value.")
        name, span = word[0], Span(self.source, *word.span())
        if self._accept("("):
            if name not in FUNCTIONS:
                raise ModelError(span, f"{name}() cannot be used in a data file.", _ONLY_VALUES)
            return FUNCTIONS[name](Call(name, span, self._arguments(name), self.tally))
        if name in self.defined:
            self.tally.add(span, self.defined[name].weight)
            return replace(self.defined[name])
        if name == "NULL":
            return Value(np.empty(0), is_null=True)
        if name not in _CONSTANTS:
            raise ModelError(
                span,
                f"{name} is not a number, nor a name defined earlier in this file.",
                "Write NA for a missing value.",
            )
        return Value(np.array(_CONSTANTS[name]))

    def _arguments(self, function: str) -> list[Value]:
        self.open_brackets.append(self.position - 1)
        if len(self.open_brackets) > _DEEPEST_NESTING:
            span = Span(self.source, self.position - 1, self.position)
            raise ModelError(span, f"Brackets are nested more than {_DEEPEST_NESTING} deep here.")
        arguments = []
        while not self._accept(")"):
            if function == "c" and (run := self._number_run()) is not None:
                arguments.append(Value(run))
                continue
            start, name = self.position, self._label()
            if "<-" in self.text[start : self.position]:
                self.position = start
                raise self._unexpected("name = value")
            self.saw_r_only_syntax |= (function, name) == ("structure", "dim")
            value = self._value()
            value.name, value.start = name, start
            arguments.append(value)
            if not self._accept(",") and not self.text.startswith(")", self.position):
                raise self._unexpected("a comma or )")
        self.open_brackets.pop()
        return arguments

    def _number_run(self) -> Numbers | None:
        """Many `number,` items in one step. Anything unusual is left to be read item by item."""
        if self.position < self.no_run_before:
            return None
        if not (run := _NUMBER_RUN.match(self.text, self.position)):
            return None
        items = run[0][: run[0].rfind(",") + 1].replace("\n", " ")
        length, has_integers = len(items), "L," in items
        for spelling, plain in _RUN_SPELLINGS.items():
            items = items.replace(spelling, plain)
        if items.strip(", \t"):
            with suppress(ValueError):
                numbers = np.loadtxt([items[:-1]], delimiter=",", ndmin=1)
                self.position += length
                self.saw_r_only_syntax |= has_integers
                return numbers
        self.no_run_before = run.end()
        return None
