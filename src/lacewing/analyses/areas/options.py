"""The options that analyses by area share."""

from typing import Annotated, Any

from lacewing.analyses.fields import Choice, File, Number, Text
from lacewing.data.dates import ORDERS

Areas = Annotated[
    Any, File("a shapefile (or a zip of one), GeoJSON, GeoPackage, edge list or GAL file")
]
MinCount = Annotated[
    int | None, Number("mask every count below this", whole=True, least=2, most=1_000, private=True)
]
DateOrder = Annotated[str | None, Choice("of dates such as 01/02/2003", ORDERS, advanced=True)]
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
