"""Lists and numbers as they are written in a sentence."""

from collections.abc import Iterable, Sequence

from lacewing import errors


def listed(items: Sequence[str], most: int = 4) -> str:
    """Short by default, since a posterior has thousands of names."""
    return errors.listed(items, most)


def chains_named(chains: Iterable[int]) -> str:
    """`chains 1 and 3`, from 0-based numbers."""
    numbers = [str(chain + 1) for chain in chains]
    return f"chain{'s' if len(numbers) > 1 else ''} {listed(numbers, most=8)}"


def agreeing(count: int, one: str, several: str) -> str:
    return one if count == 1 else several
