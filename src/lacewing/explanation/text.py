"""Numbers, tables and paragraphs as plain text."""

import textwrap
from collections.abc import Collection, Iterable, Sequence

from lacewing.errors import Span

WIDTH = 100
_INDENT = "  "


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def line_of(span: Span | None) -> str:
    return str(span.line) if span else ""


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def table(
    headings: Sequence[str], rows: Sequence[Sequence[str]], right: Collection[int] = (0,)
) -> list[str]:
    """Columns that no row fills are left out. The last column wraps, and may hold line breaks."""
    if not rows:
        return []
    *columns, last = [k for k in range(len(headings)) if any(row[k] for row in rows)]
    widths = {k: max(len(row[k]) for row in [headings, *rows]) for k in columns}
    lines = []
    for row in [headings, *rows]:
        cells = [(row[k].rjust if k in right else row[k].ljust)(widths[k]) for k in columns]
        start = _INDENT + "".join(f"{cell}  " for cell in cells)
        room = max(WIDTH - len(start), 40)
        parts = [part for text in row[last].split("\n") for part in _wrapped(text, room)]
        for part in parts or [""]:
            lines.append((start + part).rstrip())
            start = " " * len(start)
    return lines


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)


def sentences(items: Iterable[str]) -> list[str]:
    return [_INDENT + line for item in items for line in _wrapped(item, WIDTH - len(_INDENT))]
