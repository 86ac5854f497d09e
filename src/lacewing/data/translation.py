"""What a front end makes of a program and its data."""

from dataclasses import dataclass

from lacewing.data.dataset import Data
from lacewing.distributions.graph import Graph


@dataclass(frozen=True)
class Translation:
    graph: Graph
    data: Data  # with everything that was derived from them
    language: str
    dialect: str | None  # None where it makes no difference
    labels: dict[str, dict[int, list[str]]]
    used: set[str]  # the names that the program mentions
    simulates_data: bool  # so that the graph depends on the seed
