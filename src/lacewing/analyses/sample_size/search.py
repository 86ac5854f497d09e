"""The smallest survey that meets a criterion."""

from dataclasses import dataclass

from lacewing.analyses.sample_size.quadrature import Precision, Survey

LARGEST_SIZE = 2**30


@dataclass(frozen=True)
class Criterion:
    """One figure of a `Precision`, and the value that it must reach."""

    name: str
    target: float

    @property
    def is_length(self) -> bool:
        return self.name == "average_length"

    @property
    def words(self) -> str:
        return self.name.replace("worst_coverage", "worst outcome").replace("_", " ")

    def value(self, precision: Precision) -> float:
        return float(getattr(precision, self.name))

    def is_met(self, precision: Precision) -> bool:
        value = self.value(precision)
        return value <= self.target if self.is_length else value >= self.target


def smallest_size(survey: Survey, criterion: Criterion) -> int | None:
    """None if the target is out of reach, which the limit shows before any search."""
    if criterion.is_met(survey.at(0)):
        return 0
    if not criterion.is_met(survey.limit):
        return None
    low, high = 0, 4
    while not criterion.is_met(survey.at(high)):
        if high >= LARGEST_SIZE:
            return None
        low, high = high, 4 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if criterion.is_met(survey.at(middle)) else (middle, high)
    return high
