"""The form of a function, made from its typed signature."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from nicegui import ui

from lacewing.analyses.fields import Column, Columns, File, Folder, TableFile
from lacewing.analyses.signature import Parameter, parameters
from lacewing.app.controls import Argument, Control, Picked, label_of, plain_control
from lacewing.app.problems import Problem
from lacewing.app.uploads import Uploaded
from lacewing.app.visit import Visit
from lacewing.app.workspace import Submission

_OF_THE_TERMINAL = ("overwrite", "resume", "show_model")


class Form:
    """A page places some parameters itself with `add`, and leaves the others to `add_rest`."""

    def __init__(self, function: Callable[..., Any], visit: Visit) -> None:
        self.visit = visit
        self.parameters = {
            each.name: each
            for each in parameters(function)
            if not (each.is_python_only or isinstance(each.field, Folder))
            and each.name not in _OF_THE_TERMINAL
        }
        self.unplaced = dict(self.parameters)
        self.controls: list[Control] = []
        self.named: dict[str, Argument] = {}

    def add(self, *names: str) -> None:
        with ui.element().classes("fields"):
            for name in names:
                self.named[name] = self._control(self.unplaced.pop(name))
                self.controls.append(self.named[name])

    def add_upload(self, name: str, heading: str) -> None:
        upload = self.named[name] = Uploaded(self.unplaced.pop(name), self.visit, heading)
        self.controls.append(upload)

    def add_rest(self) -> None:
        if usual := [name for name, each in self.unplaced.items() if not _is_advanced(each)]:
            self.add(*usual)
        if self.unplaced:
            with ui.expansion("Advanced options").props("dense switch-toggle-side duration=0"):
                self.add(*self.unplaced)
        for control in self.named.values():
            if isinstance(control, Picked) and (name := self._table_of(control.parameter)):
                table = self.named[name]
                assert isinstance(table, Uploaded)
                table.on_columns.append(control.offer)

    def _table_of(self, parameter: Parameter) -> str | None:
        if not isinstance(field := parameter.field, Column | Columns):
            return None
        source = self.parameters.get(field.of)
        return field.of if source and isinstance(source.field, TableFile) else None

    def _control(self, parameter: Parameter) -> Argument:
        if isinstance(parameter.field, File):
            return Uploaded(parameter, self.visit)
        return Picked(parameter) if self._table_of(parameter) else plain_control(parameter)

    def read(self) -> tuple[Submission, dict[Control, Problem]]:
        submission, problems = Submission(), {}
        for control in self.controls:
            try:
                if control.is_active:
                    control.add_to(submission)
            except Problem as problem:
                problems[control] = problem
        return submission, problems

    def submit(self) -> Submission | None:
        """None if there are problems, which are then all shown."""
        submission, problems = self.read()
        for control in self.controls:
            control.show(problems.get(control))
        for control in reversed(problems):
            control.reveal()
        return None if problems else submission

    def show(self, problem: Problem, elsewhere: Control) -> None:
        """Beside the field that it concerns."""
        owners = (each for each in self.controls if each.is_active and each.owns(problem))
        owner = next(owners, elsewhere)
        text, advice = self.in_own_words(problem.text), self.in_own_words(problem.advice)
        place = self.in_own_words(problem.place) if owner is elsewhere else problem.place
        owner.show(replace(problem, place=place, text=text, advice=advice))
        owner.reveal()

    def in_own_words(self, text: str) -> str:
        """With the labels of the form in place of the flags of the command."""

        def label(flag: re.Match[str]) -> str:
            name = flag["name"].replace("-", "_")
            if name not in self.parameters:
                return flag[0]
            if flag["no"]:
                return f"untick “{label_of(name)}”"
            return f"{flag['verb'] or ''}“{label_of(name)}”"

        return re.sub(r"(?P<verb>[Aa]dd )?--(?P<no>no-)?(?P<name>[a-z][a-z\d-]*)", label, text)


def _is_advanced(parameter: Parameter) -> bool:
    """`prior`, which most analyses share, is written as a formula."""
    return (parameter.field.advanced or parameter.name == "prior") and not parameter.required
