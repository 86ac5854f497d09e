"""A mistake as plain text, which can pass from a worker to a page."""

from dataclasses import dataclass

from lacewing.errors import ModelError, Span


@dataclass
class Problem(Exception):
    """`place` is an option's flag, or starts with a file's name. `line` counts from 1."""

    place: str
    text: str
    advice: str = ""
    excerpt: str = ""
    line: int | None = None

    @classmethod
    def of(cls, error: ModelError) -> "Problem":
        if isinstance(where := error.where, Span):
            place = f"{where.source.name}, line {where.line}"
            return cls(place, error.problem, error.advice, where.excerpt(), where.line)
        return cls(where or "", error.problem, error.advice)

    def is_about(self, name: str) -> bool:
        """Whether the place is this flag or file, or a part of it."""
        return self.place.startswith(name) and self.place[len(name) :][:1] in ("", " ", ",", "#")
