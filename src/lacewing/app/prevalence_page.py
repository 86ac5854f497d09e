"""The form of `prevalence`, with a 2x2 table to type and priors that are drawn."""

import csv
import io
import itertools
from typing import Any

from nicegui import ui

from lacewing.analyses.beta_statements import Belief
from lacewing.analyses.fields import Number
from lacewing.app.beliefs import StatedBelief
from lacewing.app.controls import Control, Picked, text_box
from lacewing.app.form import Form
from lacewing.app.problems import Problem
from lacewing.app.workspace import TYPED_TABLE, Submission, discard

_TYPE, _UPLOAD = "Type a 2\N{MULTIPLICATION SIGN}2 table", "Upload a file"
_UNNAMED = ("test 1", "test 2")
_CELLS = list(itertools.product(("positive", "negative"), repeat=2))
_PEOPLE = Number("", whole=True, least=0)
_MOST_TESTS_DRAWN = 12
_WAYS = (
    "Give a range that you are 95% sure of (“5% to 45%”), a best guess and a bound (“most likely "
    "90%, 95% sure above 75%”), or one number if you are certain."
)

# Joseph, Gyorkos and Coupal (1995), American Journal of Epidemiology 141, 263-272.
_EXAMPLE_COUNTS = ("38", "2", "87", "35")
_EXAMPLE_PRIORS = {
    "stool": ("5% to 45%, quarter-range", "90% to 100%"),
    "serology": ("65% to 95%, quarter-range", "beta(4.1, 1.76)"),
}


class TwoByTwo(Control):
    def __init__(self) -> None:
        super().__init__("two-by-two")
        with self.box:
            with ui.element().classes("pair"):
                self.name_boxes = [text_box("First test"), text_box("Second test")]
            with ui.element().classes("two-by-two"):
                ui.element()
                self._across = [ui.label().classes("across") for _ in range(2)]
                self._down: list[ui.label] = []
                self.counts: list[ui.input] = []
                for first, second in _CELLS:
                    if second == "positive":
                        self._down.append(ui.label().classes("down"))
                    box = ui.input().props("outlined dense inputmode=numeric")
                    box.props["aria-label"] = f"First test {first}, second test {second}"
                    self.counts.append(box.on_value_change(lambda: self.show(None)))
        self.end("the number of people with each pair of results")
        for box, name in zip(self.name_boxes, _UNNAMED, strict=True):
            box.props["placeholder"] = name
            box.on_value_change(self._relabel)
        self._relabel()

    @property
    def names(self) -> list[str]:
        typed = (" ".join((box.value or "").split()) for box in self.name_boxes)
        return [name or usual for name, usual in zip(typed, _UNNAMED, strict=True)]

    def _relabel(self) -> None:
        self.show(None)
        for labels, name in zip((self._down, self._across), self.names, strict=True):
            labels[0].text, labels[1].text = f"{name}\npositive", f"{name}\nnegative"

    def add_to(self, submission: Submission) -> None:
        names = self.names
        if names[0].casefold() == names[1].casefold():
            raise Problem("", "Give the two tests different names.")
        if not all(name[0].isalnum() for name in names):  # a spreadsheet would see a formula
            raise Problem("", "Start each name with a letter or a digit.")
        count = next(n for n in ("count", "people", "total") if n not in map(str.casefold, names))
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow([*names, count])
        for cell, box in zip(_CELLS, self.counts, strict=True):
            place = f"{names[0]} {cell[0]}, {names[1]} {cell[1]}"
            writer.writerow([*cell, _people((box.value or "").strip(), place)])
        submission.files[TYPED_TABLE] = text.getvalue()
        submission.arguments |= {"table": TYPED_TABLE, "tests": names, "count": count}

    def owns(self, problem: Problem) -> bool:
        return any(map(problem.is_about, (TYPED_TABLE, "--tests", "--count")))

    def place_in_words(self, problem: Problem) -> str:
        return "" if self.owns(problem) else problem.place


def _people(text: str, place: str) -> int:
    if not text:
        raise Problem(place, "this count is missing.", "Type 0 if there was nobody.")
    if "," in text or "." in text:  # 1.000 may be one or a thousand
        raise Problem(place, f'"{text}" is not a plain whole number.', "Type digits only.")
    try:
        return int(_PEOPLE.clean(text))
    except ValueError as error:
        raise Problem(place, str(error)) from None


class Priors(Control):
    """A test's boxes are hidden when it is dropped, so they keep their text if it comes back."""

    def __init__(self, form: Form) -> None:
        super().__init__("priors-in-words")
        self.form = form
        self.by_test: dict[int | str, list[StatedBelief]] = {}
        with self.box, ui.element().classes("beliefs") as self._grid:
            self.prevalence = StatedBelief("prevalence")
            ui.label(_WAYS).classes("ways")
        self.end()
        form.controls += [self.prevalence, self]

    def set_tests(self, names: dict[int | str, str]) -> None:
        """A typed test is known by its position, which survives renaming."""
        for key, name in names.items():
            if key not in self.by_test:
                self.by_test[key] = [
                    self._new(each, name) for each in ("sensitivity", "specificity")
                ]
        for key, beliefs in self.by_test.items():
            for belief in beliefs:
                belief.box.set_visibility(key in names)
                belief.rename(names.get(key, belief.subject))

    def _new(self, quantity: str, test: str) -> StatedBelief:
        with self._grid:
            belief = StatedBelief(quantity, test)
        for other in itertools.chain(*self.by_test.values()):
            if other.name.casefold() == belief.name.casefold():
                belief.input.value = other.input.value
        self.form.controls.insert(self.form.controls.index(self), belief)
        return belief

    def owns(self, problem: Problem) -> bool:
        return problem.place == "--prior"

    def place_in_words(self, problem: Problem) -> str:
        return ""


class RankCheck:
    """Says, as the form is filled in, whether the data and priors can determine the answer."""

    def __init__(self, form: Form) -> None:
        self.form, self._label = form, ui.label().classes("rank")
        self._checked: Submission | None = None
        ui.timer(0.7, self._refresh)

    async def _refresh(self) -> None:
        visit, (submission, problems) = self.form.visit, self.form.read()
        if (wanted := None if problems else submission) == self._checked:
            return
        if wanted and visit.is_busy:  # a second worker would slow the first
            self._label.text, self._checked = "", None
            return
        self._checked = wanted
        answer = await visit.start(self._ask(wanted)) if wanted else {}
        self._label.text = self.form.in_own_words(answer.get("sentence", ""))
        for each in self.form.controls:
            if isinstance(each, StatedBelief):
                each.fall_back_on(Belief(**answer.get("beliefs", {}).get(each.name, {})))

    async def _ask(self, submission: Submission) -> Any:
        visit = self.form.visit
        folder = visit.workspace.stage(submission)
        try:
            return await visit.workers.look("rank_check", folder, [submission.arguments])
        except Problem:
            return {}  # a run explains it
        finally:
            discard(folder)


def prevalence_form(form: Form) -> None:
    with ui.element().classes("columns"):
        with ui.element().classes("stack"):
            with ui.element().classes("card"):
                ui.label("1. Your data").classes("step")
                source = ui.toggle([_TYPE, _UPLOAD], value=_TYPE).props("no-caps unelevated spread")
                typed = TwoByTwo()
                form.controls.append(typed)
                with typed.box:
                    example = ui.button("Fill in an example").props("flat dense no-caps")
                with ui.element() as uploaded:
                    form.add("table", "tests", "count", "population", "verified")
            options = ui.element().classes("card options")
        with ui.element().classes("card"):
            ui.label("2. What you knew beforehand").classes("step")
            priors = Priors(form)
            RankCheck(form)
    with options:
        ui.label("Options").classes("step")
        form.add_upload("priors", "A file of priors")
        form.add_rest()
    tests = form.named["tests"]
    assert isinstance(tests, Picked)

    def follow() -> None:
        is_typed = source.value == _TYPE
        typed.box.set_visibility(is_typed)
        uploaded.set_visibility(not is_typed)
        picked = {name: name for name in (tests.value() or [])[:_MOST_TESTS_DRAWN]}
        priors.set_tests(dict(enumerate(typed.names)) if is_typed else picked)

    def fill_in() -> None:
        texts = [
            *_EXAMPLE_PRIORS,
            *_EXAMPLE_COUNTS,
            "",
            *itertools.chain(*_EXAMPLE_PRIORS.values()),
        ]
        beliefs = [priors.prevalence, *priors.by_test[0], *priors.by_test[1]]
        boxes = [*typed.name_boxes, *typed.counts, *(each.input for each in beliefs)]
        for box, text in zip(boxes, texts, strict=True):
            box.value = text

    for element in (source, tests.input, *typed.name_boxes):
        element.on_value_change(follow)
    example.on_click(fill_in).tooltip("Strongyloides, from Joseph, Gyorkos and Coupal (1995)")
    follow()
