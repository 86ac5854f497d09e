"""The parts of a form. Each adds to a submission, and shows the problems that concern it."""

import re
from collections.abc import Callable
from typing import Any, Self

from nicegui import ui

from lacewing.analyses.fields import Choice, Columns, Flag, Names, Numbers
from lacewing.analyses.signature import Parameter
from lacewing.app.problems import Problem
from lacewing.app.workspace import Submission
from lacewing.errors import ModelError

MOST_LETTERS = 200_000  # a longer text may not fit in one message of the websocket


def sentence(text: str) -> str:
    """Messages and help are worded to follow an option's name."""
    starts_with_word = re.match(r"[a-z-]+([ ,;:]|$)", text)
    return text[0].upper() + text[1:] if starts_with_word else text


def label_of(name: str) -> str:
    words = re.split("[-_]", name)
    is_initials = re.compile("[^aeiouy]{2,4}|ess|roc|id").fullmatch
    return sentence(" ".join(word.upper() if is_initials(word) else word for word in words))


def text_box(label: str, lines: bool = False) -> ui.input:
    """One letter past the limit gets through, so that `typed` can tell that a text was cut."""
    box = ui.textarea(label).props("autogrow") if lines else ui.input(label)
    return box.props(f"outlined dense stack-label spellcheck=false maxlength={MOST_LETTERS + 1}")


def typed(box: ui.input, place: str) -> str:
    text = box.value or ""
    if len(text.encode("utf-16-le", "replace")) > 2 * MOST_LETTERS:  # as a browser counts
        raise Problem(place, f"A box holds {MOST_LETTERS:,} characters.", "Upload a file instead.")
    return text


class Box(ui.element):
    def __init__(self, control: "Control") -> None:
        super().__init__()
        self.control = control


class Control:
    """A box on the page. A subclass fills it, then calls `end`."""

    def __init__(self, name: str) -> None:
        self.box = Box(self).classes("control")
        self.box.props["data-field"] = name
        self.has_problem = False

    def end(self, help: str = "") -> None:
        with self.box:
            if help:
                ui.label(sentence(help)).classes("help")
            self._message = ui.element().classes("problem").props("role=alert")

    @property
    def is_active(self) -> bool:
        return all(each.visible for each in self.box.ancestors(include_self=True))

    def add_to(self, submission: Submission) -> None:
        """Raises Problem."""

    def take_over(self, old: Self) -> None:
        """After a reload, whatever it held that was not typed or picked."""

    def owns(self, problem: Problem) -> bool:
        return False

    def place_in_words(self, problem: Problem) -> str:
        return problem.place

    def show(self, problem: Problem | None) -> None:
        if problem is None and not self.has_problem:
            return
        self.has_problem = problem is not None
        self.box.classes(**{"add" if problem else "remove": "wrong"})
        self._message.clear()
        if problem is not None:
            with self._message:
                place = self.place_in_words(problem)
                ui.label(f"{place}: {problem.text}" if place else sentence(problem.text))
                if problem.excerpt:
                    ui.label(problem.excerpt).classes("excerpt")
                if problem.advice:
                    ui.label(problem.advice).classes("advice")

    def reveal(self) -> None:
        for each in self.box.ancestors():
            if isinstance(each, ui.expansion):
                each.open()
        scroll_to(self._message, "center")


def scroll_to(element: ui.element, edge: str) -> None:
    scroll = f"getHtmlElement({element.id})?.scrollIntoView({{block: '{edge}'}})"
    element.client.run_javascript(f"setTimeout(() => {scroll}, 100)")


class Argument(Control):
    """The control of one parameter. Left empty, the parameter takes its default."""

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter.name)
        self.parameter = parameter
        self.label = label_of(parameter.name) + " *" * parameter.required

    def value(self) -> Any:
        raise NotImplementedError

    def add_to(self, submission: Submission) -> None:
        parameter, value = self.parameter, self.value()
        if value in (None, "", []):
            if parameter.required:
                raise Problem(parameter.flag, "This is needed.")
            return
        try:
            value = parameter.clean(value)
        except ModelError as error:
            raise Problem.of(error) from None
        if earlier := submission.arguments.get(parameter.name):  # priors with boxes of their own
            if twice := earlier.keys() & value.keys():
                raise Problem(parameter.flag, f"{min(twice)} is given twice.")
            value = earlier | value
        submission.arguments[parameter.name] = value

    def owns(self, problem: Problem) -> bool:
        return problem.is_about(self.parameter.flag)

    def place_in_words(self, problem: Problem) -> str:
        is_flag = problem.is_about(self.parameter.flag)
        return problem.place[len(self.parameter.flag) :].strip(", ") if is_flag else problem.place


class Typed(Argument):
    """Any field that a command line can give. One that repeats takes a line each time."""

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter)
        field, default = parameter.field, parameter.default
        with self.box.classes("wide" * parameter.positional):
            self.input = text_box(self.label, lines=field.repeats)
        self.input.on_value_change(lambda: self.show(None))
        if default is not None:
            self.input.props["placeholder"] = " ".join(field.words(default))
        is_list = isinstance(field, Names | Numbers) and "," not in field.help
        self.end(field.help + "; one on each line" * field.repeats + "; use commas" * is_list)

    def value(self) -> Any:
        text = typed(self.input, self.parameter.flag)
        if self.parameter.field.repeats:
            return [_unquoted(line) for line in text.splitlines() if line.strip()]
        return _unquoted(text)


def _unquoted(text: str) -> str:
    """The examples in help are quoted for a shell, and people copy the quotes."""
    return re.sub(r"""^(['"])([^'"]*)\1$""", r"\2", text.strip())


class Ticked(Argument):
    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter)
        with self.box:
            self.input = ui.checkbox(self.label, value=bool(parameter.default)).props("dense")
        self.end(parameter.field.help)

    def value(self) -> bool | None:
        """None while it is as it began, since a default of None may differ from False."""
        return None if self.input.value == bool(self.parameter.default) else self.input.value


class Picked(Argument):
    """One of a field's choices, or columns of a table."""

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter)
        field, default = parameter.field, parameter.default
        self._is_several = isinstance(field, Columns)
        choices = list(field.choices) if isinstance(field, Choice) else []
        with self.box:
            self.input = ui.select(
                choices,
                label=self.label,
                value=default if default in choices else None,
                multiple=self._is_several,
                clearable=default not in choices,
            ).props("outlined dense stack-label options-dense")
        with self.input.add_slot("no-option"):
            ui.label("Upload the table first.").classes("no-option")
        self.input.on_value_change(lambda: self.show(None))
        self.end(field.help)

    def value(self) -> Any:
        return self.input.value

    def offer(self, names: list[str]) -> None:
        """Keeps what was picked, or else picks the default, wherever the new table has it."""
        wanted = self.input.value or self.parameter.default or []
        by_folded = {name.casefold(): name for name in names}
        found = [
            each if each in names else by_folded[each.casefold()]
            for each in ([wanted] if isinstance(wanted, str) else wanted)
            if each.casefold() in by_folded
        ]
        self.input.set_options(names, value=found if self._is_several else next(iter(found), None))


def plain_control(parameter: Parameter) -> Argument:
    kinds: dict[type, Callable[[Parameter], Argument]] = {Flag: Ticked, Choice: Picked}
    fitting = (make for kind, make in kinds.items() if isinstance(parameter.field, kind))
    return next(fitting, Typed)(parameter)
