"""What a front end makes of a program and its data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lacewing.data.dataset import Data
from lacewing.distributions.graph import Graph

if TYPE_CHECKING:
    from lacewing.data.outline import Outline


@dataclass(frozen=True)
class Translation(ABC):
    graph: Graph
    data: Data  # with everything that was derived from them
    language: str
    dialect: str | None  # None where it makes no difference
    labels: dict[str, dict[int, list[str]]]
    used: set[str]  # the names that the program mentions
    simulates_data: bool  # so that the graph depends on the seed

    @abstractmethod
    def outline(self) -> Outline:
        """Only an explanation needs it, so it is made, and its code loaded, on demand."""
