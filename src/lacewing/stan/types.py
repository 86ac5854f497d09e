"""Stan's types without their sizes, and the patterns that signatures are written in."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

_RANKS = {"vector": 1, "row_vector": 1, "matrix": 2}


@dataclass(frozen=True)
class Type:
    """A value is an array of the array's dimensions, followed by those of a vector or matrix."""

    base: str  # int, real, vector, row_vector, matrix, tuple or void
    dimensions: int = 0
    members: tuple[Type, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Type:
        """From `real`, `vector[]` or `int[,]`."""
        base, bracket, commas = text.strip().partition("[")
        return cls(base, len(commas) if bracket else 0)

    @property
    def rank(self) -> int:
        return self.dimensions + _RANKS.get(self.base, 0)

    @property
    def is_scalar(self) -> bool:
        return self.base in ("int", "real") and not self.dimensions

    @property
    def promoted(self) -> Type:
        members = tuple(member.promoted for member in self.members)
        return Type("real" if self.base == "int" else self.base, self.dimensions, members)

    def array(self, more: int = 1) -> Type:
        """With more dimensions, or fewer if negative."""
        return dataclasses.replace(self, dimensions=self.dimensions + more)

    def accepts(self, given: Type) -> bool:
        if self.dimensions != given.dimensions or len(self.members) != len(given.members):
            return False
        if self.members:
            return all(map(Type.accepts, self.members, given.members))
        return self.base == given.base or (self.base, given.base) == ("real", "int")

    def __str__(self) -> str:
        base = f"tuple({', '.join(map(str, self.members))})" if self.members else self.base
        return f"array[{',' * (self.dimensions - 1)}] {base}" if self.dimensions else base


INT, REAL, VOID = Type("int"), Type("real"), Type("void")
VECTOR, ROW_VECTOR, MATRIX = Type("vector"), Type("row_vector"), Type("matrix")

# The pseudotypes of the functions reference.
PSEUDOTYPES = {
    "ints": (INT, INT.array()),
    "reals": (REAL, REAL.array(), VECTOR, ROW_VECTOR),
    "vectors": (VECTOR, ROW_VECTOR, VECTOR.array(), ROW_VECTOR.array()),
}


def matches(pattern: str, given: Type) -> bool:
    """A pattern is a type or a pseudotype, or several of those joined by `|`."""
    options = [t for p in pattern.split("|") for t in PSEUDOTYPES.get(p) or [Type.parse(p)]]
    return any(option.accepts(given) for option in options)
