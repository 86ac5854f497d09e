"""JSON: an object of variables, or an array of records with one object for each row."""

import json
from typing import Any

from lacewing.data.dataset import Contents
from lacewing.data.limits import verify_cells
from lacewing.data.objects import read_columns, read_mapping
from lacewing.data.table import Table
from lacewing.errors import ModelError, Source, Span


def read_json(source: Source) -> Contents | Table:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs):
            for name, value in pairs:
                if value is not members[name] and value != members[name]:
                    raise ModelError(source.name, f"{name} is given twice, with different values.")
        return members

    try:
        document = json.loads(source.text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise ModelError(
            Span(source, error.pos, error.pos + 1),
            f"This is not valid JSON at column {error.colno}: "
            f"{error.msg[0].lower()}{error.msg[1:].removesuffix(' at')}.",
            "Names take double quotes, a missing value is null, and JSON has neither comments "
            "nor a comma after the last item.",
        ) from None
    except (RecursionError, ValueError):
        raise ModelError(source.name, "This JSON nests too deeply or has a huge number.") from None
    if isinstance(document, dict):
        return read_mapping(document, source.name)
    if not all(isinstance(record, dict) for record in document):
        raise ModelError(
            source.name,
            "This JSON array does not name its variable.",
            'Write an object, such as {"y": [1, 0, 2]}.',
        )
    # jsonlite leaves a missing value out of its record, and keeps row names under "_row".
    names = dict.fromkeys(name for record in document for name in record if name != "_row")
    verify_cells(source.name, len(names) * len(document) - sum(map(len, document)))  # the gaps
    columns = [(name, [record.get(name) for record in document]) for name in names]
    return read_columns(columns, source.name)
