"""Run as a script: reads a Stata, SPSS or SAS file from standard input, and pickles what it holds.

ReadStat is C, and some damaged files crash it. This imports nothing of Lacewing, to start quickly.
"""

import pickle
import sys
from io import BytesIO
from typing import Any


def read(suffix: str, content: bytes, most_cells: int) -> tuple[int, Any, Any]:
    """The number of cells, and unless they are too many, the columns and their description."""
    import pyreadstat

    reader = getattr(pyreadstat, f"read_{suffix}")
    _, about = reader(BytesIO(content), output_format="dict", metadataonly=True)
    width = max(about.number_columns, 1)
    if (declared := (about.number_rows or 0) * width) <= most_cells:
        limit = most_cells // width + 1  # some files do not declare their length
        stored, about = reader(BytesIO(content), output_format="dict", row_limit=limit)
        if (declared := sum(map(len, stored.values()))) <= most_cells:
            return declared, stored, vars(about)
    return declared, None, None


if __name__ == "__main__":
    try:
        answer = read(sys.argv[1], sys.stdin.buffer.read(), int(sys.argv[2]))
    except Exception as error:
        sys.exit(str(error))
    pickle.dump(answer, sys.stdout.buffer)
