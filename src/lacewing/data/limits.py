"""Limits that keep a small file from filling the memory."""

from lacewing.errors import ModelError, Span

MOST_BYTES = 500_000_000
MOST_CELLS = 50_000_000
MOST_DIMENSIONS = 32

_SMALLER = "Save the rows and columns that you need as plain CSV."


def verify_cells(where: Span | str, cells: float) -> None:
    if cells > MOST_CELLS:
        problem = f"This spans {cells:,.0f} cells, and the limit is {MOST_CELLS:,}."
        raise ModelError(where, problem, _SMALLER)


def verify_bytes(name: str, size: int) -> None:
    if size > MOST_BYTES:
        problem = f"This unpacks to more than the limit of {MOST_BYTES // 10**6:,} MB."
        raise ModelError(name, problem, _SMALLER)


def verify_dimensions(where: Span, count: int) -> None:
    if count > MOST_DIMENSIONS:
        problem = f"This array has {count:,} dimensions, and the limit is {MOST_DIMENSIONS}."
        raise ModelError(where, problem)
