"""Maps without outlines: a table of pairs of neighbours, or a GAL file."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from lacewing.data import TableSource, read_source, read_table
from lacewing.errors import ModelError

_PAIRS = "An edge list has a heading row, then the ids of two neighbours in each row."
_GAL = (
    "After its first line, a GAL file gives each area's id and number of neighbours on one line, "
    "and their ids on the next."
)


@dataclass(frozen=True)
class NeighbourList:
    """`is_complete` if every area is named, islands too, so that any other id is a mistake."""

    origin: str
    ids: set[str]
    pairs: list[tuple[str, str]]
    is_complete: bool

    @property
    def notes(self) -> list[str]:
        pairs = {(first, second) for first, second in self.pairs if first != second}
        one_way = sum((second, first) not in pairs for first, second in pairs)
        if one_way and (self.is_complete or one_way < len(pairs) / 2):
            return [f"{self.origin} lists {one_way:,} pairs one way only. They count both ways."]
        return []


def read_neighbours(source: TableSource, known: set[str]) -> NeighbourList:
    """`known` ids serve to tell a first pair from headings."""
    if isinstance(source, str | Path) and Path(source).suffix.lower() == ".gal":
        return _from_gal(Path(source))
    table = read_table(source)
    names = [name for name in table.names if name]
    weights = [1.0] * len(table)
    if len(names) == 3 and table.is_numeric(names[2]) and {*table.numbers(names[2])} <= {0, 1}:
        weights = table.numbers(names.pop()).tolist()  # PySAL pairs an island with itself, at 0
    if len(names) != 2:
        problem = f"A list of neighbours has two columns, and this has {len(names)}."
        raise ModelError(table.origin, problem, f"{_PAIRS} Weights may only be 0 or 1.")
    first, second = table.labels(names[0]).tolist(), table.labels(names[1], missing=True).tolist()
    ids = {*first, *second} - {""}
    if (ids | known).intersection(names):
        raise ModelError(table.origin, "The first row holds ids, and not headings.", _PAIRS)
    pairs = [(a, b) for a, b, weight in zip(first, second, weights, strict=True) if b and weight]
    return NeighbourList(table.origin, ids, pairs, is_complete=False)


def _from_gal(path: Path) -> NeighbourList:
    numbered = enumerate(read_source(path).text.splitlines(), 1)
    lines = iter([(number, line.split()) for number, line in numbered if line.strip()])
    number, heading = next(lines, (1, [""]))
    stated = heading[len(heading) > 1]
    if not stated.isdecimal():
        raise ModelError(f"{path}, line {number}", "This should give the number of areas.", _GAL)
    areas: list[str] = []
    pairs: list[tuple[str, str]] = []
    for number, words in lines:
        if len(words) != 2 or not words[1].isdecimal():
            raise ModelError(f"{path}, line {number}", "This should be an id and a count.", _GAL)
        area, count = words[0], int(words[1])
        number, neighbours = next(lines, (number, [])) if count else (number, [])
        if len(neighbours) != count:
            problem = f"Area {area} should have {count} neighbours, but has {len(neighbours)}."
            raise ModelError(f"{path}, line {number}", problem, _GAL)
        areas.append(area)
        pairs += [(area, each) for each in neighbours]
    if twice := [area for area, count in Counter(areas).items() if count > 1]:
        raise ModelError(str(path), f"Area {twice[0]} is listed twice.")
    if len(areas) != int(stated):
        problem = f"The first line promises {stated} areas, but there are {len(areas)}."
        raise ModelError(str(path), problem, _GAL)
    if strays := sorted({second for _, second in pairs}.difference(areas)):
        problem = f"{strays[0]} is listed as a neighbour, but has no entry of its own."
        raise ModelError(str(path), problem, _GAL)
    return NeighbourList(str(path), set(areas), pairs, is_complete=True)
