"""The blocks of a file in the Bayesian Interchange Format (BIF), before their names are checked.

A property holds free text, so the file is scanned from a position and not cut into tokens.
"""

import re
from dataclasses import dataclass, field

from lacewing.errors import ModelError, Source, Span

_BLANK = r"(?:\s+|//[^\n]*|/\*[\s\S]*?\*/)*+"
_NEXT = re.compile(rf'{_BLANK}("[^"\n]*"|(?:[^\s,;|(){{}}"/]|/(?![/*]))++|/\*|[\s\S]|\Z)')
_PROPERTY = re.compile(r'(?:"[^"]*"|[^;\n]|\n\s*+(?!\}|(?:property|type|table|default)\b|\())*+;')
_TYPE = re.compile(rf"{_BLANK}discrete\s*\[\s*(\d{{1,9}})\s*\]")
_NUMBER = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d+)?")
_SYMBOLS = {*',;|(){}"', "/*", ""}


@dataclass(frozen=True)
class Names:
    """Commas are optional, yet some tools write a name with spaces and no quotes."""

    groups: list[list[str]]
    span: Span

    @property
    def words(self) -> list[str]:
        return [word for group in self.groups for word in group]

    @property
    def phrases(self) -> list[str]:
        return [" ".join(group) for group in self.groups if group]

    def counted(self, count: int) -> list[str] | None:
        return next((each for each in (self.phrases, self.words) if len(each) == count), None)


@dataclass(frozen=True)
class Entry:
    """`kind` is "table", "default", or "(" for the row that `parents` names."""

    kind: str
    parents: Names | None
    values: list[float]
    span: Span


@dataclass
class Blocks:
    states: dict[str, tuple[str, ...]] = field(default_factory=dict)
    declared: dict[str, Span] = field(default_factory=dict)
    probabilities: list[tuple[Names, list[Entry]]] = field(default_factory=list)


class Scanner:
    def __init__(self, source: Source) -> None:
        self.source, self.start, self.end, self.word = source, 0, 0, ""
        self.found = Blocks()

    def blocks(self) -> Blocks:
        readers = {
            "network": self._network,
            "variable": self._variable,
            "probability": self._probability,
        }
        while self._take():
            if self.word in readers:
                readers[self.word]()
            elif self.word != ";":
                # BIF allows any text here, but it may be rows that a stray } has cut off.
                advice = "Put // before a remark."
                if not self.found.states:
                    advice += " The network must be BIF text (not XMLBIF)."
                raise self._unexpected("network, variable or probability", advice)
        return self.found

    def _network(self) -> None:
        self._names("{")
        if self._statement():
            raise self._unexpected("property or }")

    def _variable(self) -> None:
        heading = self._names("{")
        name = " ".join(heading.words)
        if not name or name in self.found.declared:
            problem = f"{name} is declared twice." if name else "This variable has no name."
            raise ModelError(heading.span, problem)
        self.found.declared[name] = heading.span
        while self._statement():
            if self.word != "type" or name in self.found.states:
                raise self._unexpected("property or }" if name in self.found.states else "type")
            self.found.states[name] = self._states(name)
        if name not in self.found.states:
            raise ModelError(heading.span, f"{name} has no type, so its states are unknown.")

    def _states(self, name: str) -> tuple[str, ...]:
        if not (kind := _TYPE.match(self.source.text, self.end)):
            self._take()
            raise self._unexpected("discrete [ N ]", "Only discrete variables can be read.")
        self.end = kind.end()
        self._expect("{")
        listed = self._names("}")
        if not (states := listed.counted(int(kind[1]))):
            problem = f"{name} is declared with {kind[1]} states, but {len(listed.words)} follow."
            raise ModelError(listed.span, problem)
        if len(set(states)) < len(states):
            raise ModelError(listed.span, f"{name} has two states of the same name.")
        return tuple(states)

    def _probability(self) -> None:
        self._expect("(")
        family, entries = self._names(")"), []
        self._expect("{")
        while self._statement():
            kind, start = self.word, self.start
            if kind not in ("table", "default", "("):
                raise self._unexpected("table, default, a row in ( ) or }")
            parents = self._names(")") if kind == "(" else None
            entries.append(Entry(kind, parents, self._values(), Span(self.source, start, self.end)))
        self.found.probabilities.append((family, entries))

    def _statement(self) -> bool:
        """Passes over properties to the first word of a statement. False at the block's end."""
        while self._take() in ("property", ";"):
            if self.word == "property":
                if not (text := _PROPERTY.match(self.source.text, self.end)):
                    raise ModelError(self._span(), "This property has no ; at its end.")
                self.end = text.end()
        return self.word != "}"

    def _names(self, closer: str) -> Names:
        groups: list[list[str]] = [[]]
        start = None
        while self._take() != closer:
            start = self.start if start is None else start
            if self.word in (",", "|"):
                groups.append([])
            elif self.word in _SYMBOLS:
                raise self._unexpected(f"a name or {closer}")
            else:
                groups[-1].append(self.word.strip('"').strip())
        return Names(groups, Span(self.source, start or self.start, self.start))

    def _values(self) -> list[float]:
        values = []
        while self._take() != ";":
            if _NUMBER.fullmatch(self.word):
                values.append(float(self.word))
            elif self.word != ",":
                raise self._unexpected("a probability or ;")
        return values

    def _take(self) -> str:
        match = _NEXT.match(self.source.text, self.end)
        assert match
        self.word, (self.start, self.end) = match[1], match.span(1)
        return self.word

    def _expect(self, symbol: str) -> None:
        if self._take() != symbol:
            raise self._unexpected(symbol)

    def _span(self) -> Span:
        return Span(self.source, self.start, self.end)

    def _unexpected(self, expected: str, advice: str = "") -> ModelError:
        if self.word in ("/*", '"'):
            return ModelError(self._span(), f"This {self.word} is never closed.")
        found = f"found {self.word[:40]}" if self.word else "the file ends"
        return ModelError(self._span(), f"Expected {expected}, but {found}.", advice)
