"""Copies what a user has entered from one page to another with the same form."""

from collections import Counter
from typing import Any

from nicegui import ui

from lacewing.app.controls import Box

_ENTRIES = (ui.input, ui.select, ui.checkbox, ui.toggle, ui.expansion)


def copy_entries(old: ui.element, new: ui.element) -> None:
    places = _entries(new)
    for place, entry in _entries(old).items():
        if place not in places:  # an earlier entry, such as a test's name, may have made it
            places = _entries(new)
        if (copy := places.get(place)) is None:
            continue
        if isinstance(entry, Box):
            copy.control.take_over(entry.control)
        elif isinstance(entry, ui.select):
            copy.set_options(entry.options, value=entry.value)
        else:
            copy.value = entry.value


def _entries(page: ui.element) -> dict[tuple[str, int], Any]:
    """By the name of their control and their position in it."""
    entries, seen = {}, Counter[str]()
    for each in page.descendants():
        if isinstance(each, (Box, *_ENTRIES)):
            names = (box.props.get("data-field") for box in each.ancestors(include_self=True))
            name = next(filter(None, names), "")
            entries[name, seen[name]] = each
            seen[name] += 1
    return entries
