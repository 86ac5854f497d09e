"""The options that say how a map's file is to be read."""

from typing import Annotated, Any

from lacewing.analyses.fields import File, Number, Text

AreaId = Annotated[
    str | None, Text("the boundaries' column of ids, if its name differs", advanced=True)
]
LayerName = Annotated[str | None, Text("of boundaries that have several", advanced=True)]
Neighbours = Annotated[
    Any, File("an edge list or GAL file, in place of which outlines touch", advanced=True)
]
Snap = Annotated[
    float | None, Number("the widest gap between neighbours, in map units", least=0, advanced=True)
]
