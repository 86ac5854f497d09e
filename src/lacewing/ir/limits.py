"""How large a program's arrays may be, and the error for one that is larger."""

from collections.abc import Iterator
from contextlib import contextmanager

from lacewing.errors import ModelError, Span

MOST_ELEMENTS = 200_000_000
MOST_DIMENSIONS = 16  # of an array, and also loops in a nest: NumPy has 32 for both together


class TooLarge(MemoryError):
    """Raised before the memory is asked for. Whoever catches it knows the place."""

    def __init__(self, size: float, limit: int = MOST_ELEMENTS) -> None:
        super().__init__(size, limit)
        self.size, self.limit = size, limit

    def error(self, where: Span, what: str, clause: str = "") -> ModelError:
        problem = f"{what} would have {int(self.size):,} elements{clause}."
        return ModelError(where, problem, f"The limit is {self.limit:,}. Check the data's sizes.")


def allowed(size: int) -> int:
    if size > MOST_ELEMENTS:
        raise TooLarge(size)
    return size


def verify_dimensions(count: int, where: Span, what: str) -> None:
    if count > MOST_DIMENSIONS:
        raise ModelError(where, f"{what} has {count} dimensions. The limit is {MOST_DIMENSIONS}.")


@contextmanager
def within_limits(where: Span, what: str = "an array here") -> Iterator[None]:
    """Gives a place to running out of memory or of stack."""
    try:
        yield
    except TooLarge as error:
        raise error.error(where, what) from None
    except MemoryError:
        raise ModelError(where, "this needs more memory than the machine has.") from None
    except RecursionError:
        advice = "Give the inner parts names of their own."
        raise ModelError(where, "this is nested too deeply to work out.", advice) from None
