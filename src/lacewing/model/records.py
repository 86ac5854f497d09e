"""Programs, data and settings as JSON and plain arrays, from which nothing can be executed."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from lacewing.data import Data
from lacewing.errors import Source
from lacewing.ir.ops import Values
from lacewing.model.program import Program
from lacewing.model.settings import Settings
from lacewing.stan.includes import Bundle

Record = dict[str, Any]
Arrays = dict[str, Values]

_TEXT = ("text", "spellings")
_BY_NAME = ("origins", "labels", "levels")


def describe_program(program: Program, arrays: Arrays, elsewhere: Arrays) -> Record:
    """Its numbers go into `arrays`, unless they are `elsewhere`. Unused data are left out."""
    names = {*program.translation.used, *re.findall(r"[\w.]+", " ".join(program.settings))}
    return {
        "source": _describe_source(program.source),
        "data": _describe_data(program.data, names, arrays, elsewhere),
        "set": list(program.settings),
        "dialect": program.dialect,
        "labels": program.labels,
        "seed": int(program.seed),
        "unrolled": program.unrolled,
        "titles": program.titles,
    }


def program_from(record: Record, arrays: Arrays, elsewhere: Arrays) -> Program:
    return Program(
        _source_from(record["source"]),
        _data_from(record["data"], arrays, elsewhere),
        record["set"],
        record["dialect"],
        record["labels"],
        record["seed"],
        record["unrolled"],
        record.get("titles"),
    )


def describe_settings(settings: Settings, arrays: Arrays) -> Record:
    return {
        **settings.recorded(),
        "seed": int(settings.seed),
        "monitor": settings.monitor and list(settings.monitor),
        "inits": [_describe_data(d, {*d.arrays, *d.text}, arrays, {}) for d in settings.inits],
    }


def settings_from(record: Record, arrays: Arrays) -> Settings:
    inits: Record = {"inits": [_data_from(each, arrays, {}) for each in record["inits"]]}
    return Settings(**record | inits)


def _describe_source(source: Source) -> Record:
    included = source.included if isinstance(source, Bundle) else {}
    return {
        "name": source.name,
        "text": source.text,
        "included": {name: _describe_source(each) for name, each in included.items()},
    }


def _source_from(record: Record) -> Bundle:
    included = {name: _source_from(each) for name, each in record["included"].items()}
    return Bundle(record["name"], record["text"], included)


def _describe_data(data: Data, names: Collection[str], arrays: Arrays, elsewhere: Arrays) -> Record:
    def kept(by_name: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in by_name.items() if name in names}

    places: dict[str, str | None] = {}
    for name, values in kept(data.arrays).items():
        places[name] = place = None if elsewhere.get(name) is values else f"input_{len(arrays)}"
        if place is not None:
            arrays[place] = values
    return {
        "arrays": places,
        **{
            field: {name: values.tolist() for name, values in kept(getattr(data, field)).items()}
            for field in _TEXT
        },
        "columns": sorted(data.columns.intersection(names)),
        "dialect": data.dialect,
        "notes": data.notes,
        **{field: kept(getattr(data, field)) for field in _BY_NAME},
    }


def _data_from(record: Record, arrays: Arrays, elsewhere: Arrays) -> Data:
    numbers = {
        name: np.array(arrays[place] if place else elsewhere[name], np.float64, order="C")
        for name, place in record["arrays"].items()
    }
    text: Record = {
        field: {name: np.array(values, object) for name, values in record[field].items()}
        for field in _TEXT
    }
    plain = {field: record[field] for field in (*_BY_NAME, "dialect", "notes")}
    return Data(numbers, columns=set(record["columns"]), **text, **plain)
