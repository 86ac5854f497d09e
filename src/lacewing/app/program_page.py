"""The form that runs any pasted program."""

from nicegui import ui

from lacewing.app.controls import MOST_LETTERS, Control, typed
from lacewing.app.form import Form
from lacewing.app.problems import Problem
from lacewing.app.workspace import PASTED_DATA, PASTED_PROGRAMS, Submission
from lacewing.errors import Source

_EXAMPLE_PROGRAM = """\
model {
  p ~ dbeta(1, 1)
  y ~ dbin(p, n)
}"""
_EXAMPLE_DATA = "list(y = 7, n = 20)"


class Editor(Control):
    """Text with numbered lines, on which the line of a mistake is marked."""

    def __init__(self, name: str, files: tuple[str, ...], example: str, help: str) -> None:
        super().__init__(name)
        self.files = files
        with self.box, ui.element().classes("editor"), ui.element().classes("sheet"):
            self._mark = ui.element().classes("mark")
            self._numbers = ui.label("1").classes("numbers").props("aria-hidden=true")
            self.input = ui.textarea(placeholder=example, on_change=self._renumber)
        self.input.props(f"borderless dense wrap=off spellcheck=false maxlength={MOST_LETTERS + 1}")
        self.input.props["aria-label"] = name.capitalize()
        self.end(help)

    def _renumber(self) -> None:
        lines = (self.input.value or "").count("\n") + 1
        self._numbers.text = "\n".join(map(str, range(1, lines + 1)))

    def owns(self, problem: Problem) -> bool:
        return any(map(problem.is_about, self.files))

    def place_in_words(self, problem: Problem) -> str:
        return problem.place.partition(", ")[2].replace("line", "Line", 1)

    def show(self, problem: Problem | None) -> None:
        line = problem and problem.line
        self._mark.style(replace=f"display: block; --line: {line}" if line else "")
        super().show(problem)


class ProgramEditor(Editor):
    def add_to(self, submission: Submission) -> None:
        from lacewing.stan.embedding import is_stan  # the server starts without the engine

        if not (text := typed(self.input, "")).strip():
            raise Problem("", "Paste a program here.")
        name = self.files[is_stan(Source("", text))]
        submission.files[name], submission.arguments["model"] = text, name


class DataEditor(Editor):
    def add_to(self, submission: Submission) -> None:
        if (text := typed(self.input, "")).strip():
            submission.files[PASTED_DATA] = text
            submission.arguments["data"] = [PASTED_DATA, *submission.arguments.get("data", ())]


def program_form(form: Form) -> None:
    for name in ("model", "report", "prior"):
        del form.unplaced[name]
    with ui.element().classes("columns even"):
        with ui.element().classes("card"):
            ui.label("1. The program").classes("step")
            help = "the language is recognised from the text"
            form.controls.append(ProgramEditor("program", PASTED_PROGRAMS, _EXAMPLE_PROGRAM, help))
        with ui.element().classes("card"):
            ui.label("2. Its data").classes("step")
            help = "a BUGS or R list, JSON, or cells copied from a spreadsheet"
            pasted = DataEditor("pasted data", (PASTED_DATA,), _EXAMPLE_DATA, help)
            form.add_upload("data", "Data in files")
            form.controls.append(pasted)
    with ui.element().classes("card"):
        form.add_rest()
