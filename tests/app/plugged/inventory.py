"""An analysis that the app has never heard of, and that misbehaves on request."""

import os
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Unpack

from lacewing.analyses.definition import analysis
from lacewing.analyses.fields import Choice, Column, File, Files, Number, TableFile, Text
from lacewing.analyses.options import Saving, TableInput
from lacewing.analyses.result import Result
from lacewing.data import read_source
from lacewing.extras import require


@analysis
def inventory(
    *,
    texts: Annotated[Sequence[str], Files("any")] = (),
    shapes: Annotated[str | None, File("a shapefile")] = None,
    book: Annotated[TableInput | None, TableFile("any")] = None,
    column: Annotated[str | None, Column("any", of="book")] = None,
    path: Annotated[str | None, Text("text that is taken for a path")] = None,
    fault: Annotated[str | None, Choice("any", ("crash", "extra"))] = None,
    times: Annotated[int, Number("any", whole=True, least=1, advanced=True)] = 1,
    **options: Unpack[Saving],
) -> Result:
    """List what was given."""
    if fault == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "extra":
        require("maps", "no_such_module")
    found = [read_source(each).text * times for each in (*texts, path) if each]
    if shapes:
        found.append(f"{shapes} with {Path(shapes).with_suffix('.dbf').read_text()}")
    if column:
        found.append(f"total {book.numbers(column).sum():g}")
    return Result("Inventory", found)
