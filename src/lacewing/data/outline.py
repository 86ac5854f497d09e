"""What a program says, in terms that suit any language. An explanation is made from this."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from lacewing.data.dataset import Data
from lacewing.errors import Span

Nest = tuple[str, ...]  # the labels of nested plates, outermost first


class Form(Enum):
    DRAW = auto()  # gives its variable a distribution, or adds to the log density
    DECLARATION = auto()  # makes unknowns, whose distribution may come later
    DEFINITION = auto()
    SIMULATION = auto()  # a definition that involves random numbers
    ASSIGNMENT = auto()  # a step towards a definition, with no elements of its own


@dataclass(frozen=True)
class Mention:
    """A variable as it appears in one place."""

    name: str
    label: str
    general_label: str  # stands for the variable's other elements too
    nest: Nest


@dataclass(frozen=True)
class Prior:
    """A distribution in words, and what is needed to say where its mass lies.

    Attributes:
        has_range: Whether quantiles of the statement's distribution describe its variable.
        ends: Bounds from elsewhere in the program, which truncate the distribution.
        hides_sd: It is normal, and the words give no number for its sd.
        spreads: The variables whose spread is a power of this one, by its name and the exponent.
    """

    words: str
    has_range: bool = True
    ends: tuple[float | None, float | None] = (None, None)
    hides_sd: bool = False
    spreads: Mapping[tuple[str, float], Sequence[str]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Statement:
    """It owns the graph's draws that lie within its span, and the steps that have that span."""

    span: Span
    form: Form
    target: Mention
    written: str
    caption: str = ""  # its distribution or link
    parents: Sequence[str] = ()  # every variable that it reads
    operands: Sequence[Mention] = ()  # those that are not just subscripts
    prior: Prior | None = None


@dataclass(frozen=True)
class Outline:
    name: str
    reading: str  # how the program was understood, worded to follow its name and a comma
    statements: Sequence[Statement]


def plate_label(extent: str, names: Iterable[str], data: Data) -> str:
    """`1:N (N = 56)`, with the values of those names that are single numbers in the data."""
    sizes = {
        name: f"{name} = {data.arrays[name].item():,.10g}"
        for name in names
        if name in data.arrays and data.arrays[name].size == 1
    }
    return f"{extent} ({', '.join(sizes.values())})" if sizes else extent


def limits_in_words(lower: str | None, upper: str | None) -> str:
    ends = (("at least", lower), ("at most", upper))
    return " and ".join(f"{words} {end}" for words, end in ends if end)
