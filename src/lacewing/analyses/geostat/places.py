"""Where the sites are, and the kilometres between any two places."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from lacewing.data import Table
from lacewing.errors import ModelError
from lacewing.extras import require
from lacewing.ir.ops import Values

DEGREES = "EPSG:4326"
EARTH_RADIUS = 6371.0088
_PLAIN_UNITS = {"m": 0.001, "km": 1.0}
_USUAL_NAMES = {"--lon": ("lon", "longitude", "long", "lng"), "--lat": ("lat", "latitude")}
_SWAPPED = "Longitude (east-west) and latitude (north-south) may be swapped."


@lru_cache(8)
def _transformer(source: str, target: str) -> Any:
    require("maps", "pyproj")
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        return Transformer.from_crs(source, target, always_xy=True)
    except ProjError:
        problem = f"Coordinates cannot be converted from {source[:60]} to {target[:60]}."
        raise ModelError(None, problem, "Check --crs, and the CRS of each file.") from None


def converted(
    x: Values, y: Values, source: str | None, target: str | None
) -> tuple[Values, Values]:
    """Coordinates with no CRS are taken to be in the other one."""
    if source is None or target is None or source == target:
        return x, y
    x, y = _transformer(source, target).transform(x, y)
    return np.asarray(x), np.asarray(y)


@dataclass(frozen=True, eq=False)
class Places:
    """The rows' coordinates. With no `crs` they lie on a plane, and one is `unit` km."""

    x: Values
    y: Values
    names: tuple[str, str]
    crs: str | None
    unit: float = 1.0

    def points(self, x: Values, y: Values, crs: str | None) -> Values:
        """In km. On the globe they have three axes, so that distances are chords."""
        if self.crs is None:
            return np.asarray(np.stack([x, y], axis=-1) * self.unit)
        lon, lat = np.radians(converted(x, y, crs or self.crs, DEGREES))
        axes = [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
        return np.asarray(EARTH_RADIUS * np.stack(axes, axis=-1))


def read_places(
    table: Table, lon: str | None, lat: str | None, x: str | None, y: str | None, crs: str | None
) -> Places:
    if not (x or y):
        if crs and crs.upper() != DEGREES:
            raise ModelError("--crs", "this goes with --x and --y. --lon and --lat are in degrees.")
        return _in_degrees(table, _named(table, lon, "--lon"), _named(table, lat, "--lat"))
    if lon or lat or not (x and y):
        raise ModelError("--x", "give either --lon and --lat, or --x and --y.")
    advice = "Give an EPSG code, such as EPSG:32628, or only their units: m or km."
    if not crs:
        raise ModelError("--crs", "this is needed for --x and --y.", advice)
    names = table.name(x), table.name(y)
    _require_two(names, "--x")
    if crs.lower() in _PLAIN_UNITS:
        east, north = (table.numbers(name, lower=-1e9, upper=1e9) for name in names)
        return Places(east, north, names, None, _PLAIN_UNITS[crs.lower()])
    if not (code := re.fullmatch(r"(?:EPSG\W*)?([0-9]{4,6})", crs.upper())):
        raise ModelError("--crs", f'"{crs}" is not understood.', advice)
    if (crs := f"EPSG:{code[1]}") == DEGREES:
        return _in_degrees(table, *names)
    places = Places(table.numbers(x), table.numbers(y), names, crs)
    is_degrees = _transformer(crs, DEGREES).source_crs.is_geographic
    if not is_degrees and max(abs(places.x).max(), abs(places.y).max()) <= 360:
        problem = f"{crs} is a projection, but {names[0]} and {names[1]} look like degrees."
        raise ModelError("--crs", problem, "For degrees, use --lon and --lat.")
    if (lost := ~(abs(converted(places.x, places.y, crs, DEGREES)[1]) <= 90)).any():
        raise table.error(int(lost.argmax()), x, f"This is not a place on Earth in {crs}.")
    return places


def _require_two(names: tuple[str, str], option: str) -> None:
    if names[0] == names[1]:
        raise ModelError(option, f"{names[0]} is named as both coordinates.")


def _named(table: Table, given: str | None, option: str) -> str:
    if name := given or next((each for each in _USUAL_NAMES[option] if each in table), None):
        return table.name(name)
    advice = "Name the columns of degrees with --lon and --lat, or projected ones with --x and --y."
    raise ModelError(table.origin, f"There is no column {_USUAL_NAMES[option][1]}.", advice)


def _in_degrees(table: Table, lon: str, lat: str) -> Places:
    _require_two((lon, lat), "--lon")
    if lon.casefold() in _USUAL_NAMES["--lat"] and lat.casefold() in _USUAL_NAMES["--lon"]:
        raise ModelError("--lon", f"the longitude is given as the column {lon}.", _SWAPPED)
    east, north = table.numbers(lon), table.numbers(lat)
    projected = "For projected coordinates, use --x, --y and --crs."
    for name, values, limit in [(lon, east, 360), (lat, north, 90)]:
        if (wrong := abs(values) > limit).any():
            problem = (
                f"{name} is {values[row := int(wrong.argmax())]:.10g}, beyond {limit} degrees."
            )
            raise table.error(
                row, name, problem, _SWAPPED if abs(values[row]) <= 180 else projected
            )
    if (unset := (east == 0) & (north == 0)).any():
        problem = "The place is 0, 0, which is at sea, and is what a GPS gives with no fix."
        raise table.error(int(unset.argmax()), lon, problem, "Correct it, or remove the row.")
    if np.ptp(east % 360) < np.ptp(east) - 180:  # the survey spans the 180th meridian
        east = east % 360
    elif np.ptp(signed := (east + 180) % 360 - 180) < np.ptp(east) - 180:
        east = signed
    return Places(east, north, (lon, lat), DEGREES)
