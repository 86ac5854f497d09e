"""Lists and numbers as they are written in a sentence."""

from collections.abc import Iterable, Sequence


def listed(items: Sequence[str], most: int = 4) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def chains_named(chains: Iterable[int]) -> str:
    """`chains 1 and 3`, from 0-based numbers."""
    numbers = [str(chain + 1) for chain in chains]
    return f"chain{'s' if len(numbers) > 1 else ''} {listed(numbers, most=8)}"


def agreeing(count: int, one: str, several: str) -> str:
    return one if count == 1 else several
