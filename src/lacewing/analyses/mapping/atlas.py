"""The result of `lacewing map`."""

from dataclasses import dataclass

from lacewing.analyses.areas.outlines import Outlines
from lacewing.analyses.result import Result


@dataclass(eq=False, repr=False, kw_only=True)
class Atlas(Result):
    """`model` names what was fitted. `outlines` is None if the map was a list of neighbours."""

    model: str
    outlines: Outlines | None
