"""The control of a file, with a preview if it is a table."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from nicegui import background_tasks, events, ui

from lacewing.analyses.fields import TableFile
from lacewing.analyses.signature import Parameter
from lacewing.app.controls import Argument, sentence, text_box
from lacewing.app.guard import MOST_UPLOAD_BYTES, TOO_LARGE
from lacewing.app.problems import Problem
from lacewing.app.visit import Visit
from lacewing.app.workspace import Submission, safe_name

# Files that are read with the one of the same stem: the parts of a shapefile, and of a raster.
_COMPANIONS = (".shx", ".dbf", ".prj", ".cpg", ".qpj", ".sbn", ".sbx", ".tfw", ".hdr")
_DROP_ZONE = """
<div class="drop"><q-icon name="upload_file" size="20px" />
  {{ props.isUploading ? "Uploading " + props.uploadProgressLabel : "Choose or drop a file" }}
  <q-uploader-add-trigger />
</div>"""


class Uploaded(Argument):
    """`on_columns` are told the headings of each table that is read."""

    def __init__(self, parameter: Parameter, visit: Visit, heading: str = "") -> None:
        super().__init__(parameter)
        self.visit, self.is_table = visit, isinstance(parameter.field, TableFile)
        self.paths: dict[Path, Path] = {}  # where each is kept, and the name that it came with
        self.on_columns: list[Callable[[list[str]], object]] = []
        self._reading: asyncio.Task[Any] | None = None
        self._arriving = 0
        with self.box.classes("wide"):
            ui.label(heading or self.label).classes("name")
            ui.label(sentence(parameter.field.help)).classes("help lead")
            self._upload = ui.upload(
                multiple=not self.is_table,
                auto_upload=True,
                max_file_size=MOST_UPLOAD_BYTES,
                on_upload=self._receive,
                on_rejected=lambda: self.show(Problem("", f"This was not uploaded. {TOO_LARGE}")),
            ).props("flat")
            self._upload.add_slot("header", _DROP_ZONE)
            self._upload.on("start", lambda: self._count_arriving(1), [])
            self._upload.on("finish", self._finish, [])
            self._upload.on("failed", lambda: self.show(Problem("", "The upload failed.")), [])
            self._listing = ui.element().classes("files")
            self._part = text_box("Sheet or object").props("debounce=500")
            self._part.on_value_change(self._read).set_visibility(False)
            self._preview = ui.element()
        self.end()

    def take_over(self, old: Self) -> None:
        old._clear()
        self.paths = old.paths
        self._part.set_visibility(old._part.visible)
        self._list()
        background_tasks.create(self._read())

    def _count_arriving(self, change: int) -> None:
        self._arriving = max(0, self._arriving + change)

    def _finish(self) -> None:
        self._count_arriving(-1)
        self._upload.reset()  # or the browser would refuse the same file, once corrected

    async def _receive(self, event: events.UploadEventArguments) -> None:
        name = Path(safe_name(event.file.name))
        for path in [path for path, old in self.paths.items() if self._is_replaced(old, name)]:
            self._forget(path)
        try:
            path = self.visit.workspace.place_for(name.name, event.file.size())
        except Problem as problem:
            self.show(problem)
            return
        self.paths[path] = name
        self._count_arriving(1)
        try:
            await event.file.save(path)
        except OSError as error:
            self._remove(path)
            self.show(Problem(path.name, f"This could not be kept: {error.strerror}."))
            return
        finally:
            self._count_arriving(-1)
        self._list()
        await self._read()

    def _is_replaced(self, old: Path, new: Path) -> bool:
        if self.is_table or old.name == new.name:
            return True
        are_companions = old.stem == new.stem and (_is_companion(old) or _is_companion(new))
        return not (self.parameter.field.repeats or are_companions)

    def _forget(self, path: Path) -> None:
        del self.paths[path]
        path.unlink(missing_ok=True)
        self._part.set_value("").set_visibility(False)

    def _remove(self, path: Path) -> None:
        if path in self.paths:
            self._forget(path)
        self._list()
        self._clear()

    def _list(self) -> None:
        with self._listing.clear():
            for path in sorted(self.paths):
                chip = ui.chip(path.name, icon="description", color=None, removable=True)
                chip.props("dense square").on("remove", lambda path=path: self._remove(path))

    def _clear(self) -> None:
        if self._reading is not None:
            self._reading.cancel()
        self._preview.clear()
        self.show(None)

    async def _read(self) -> None:
        self._clear()
        if not (self.is_table and self.paths):
            return
        with self._preview:
            ui.label("Reading…").classes("help")
        try:
            look = self.visit.workers.look("preview", self.visit.workspace.uploads, [self.value()])
            self._reading = self.visit.start(look)
            table = await self._reading
        except Problem as problem:
            self._preview.clear()
            self.show(problem)
            return
        with self._preview.clear():
            _draw_preview(table)
        for tell in self.on_columns:
            tell(table["names"])

    def value(self) -> Any:
        stems = [path.stem for path in self.paths if not _is_companion(path)]
        names = [p.name for p in sorted(self.paths) if not (_is_companion(p) and p.stem in stems)]
        if self.parameter.field.repeats or not names:
            return names
        part = (self._part.value or "").strip()
        if "/" in part or "\\" in part:
            raise Problem(names[0], "The name of a sheet has no slash in it.")
        return f"{names[0]}#{part}" if part else names[0]

    def add_to(self, submission: Submission) -> None:
        if self._arriving:
            raise Problem("", "A file is still being uploaded.", "Run again when it has arrived.")
        renamed = [name.name for path, name in self.paths.items() if path.name != name.name]
        if renamed and len(self.paths) > 1 and any(map(_is_companion, self.paths)):
            problem = "Another field has a file of this name, which would be taken for this one."
            raise Problem(renamed[0], problem, "Upload these files as one zip file.")
        super().add_to(submission)
        submission.files |= {path.name: path for path in self.paths}

    def owns(self, problem: Problem) -> bool:
        return super().owns(problem) or any(problem.is_about(path.name) for path in self.paths)

    def show(self, problem: Problem | None) -> None:
        if problem and any(f"{path.name}#" in problem.advice for path in self.paths):
            if not self.is_table:
                problem.advice = "Save the one that you need as a file of its own."
            else:
                problem.advice = "Type its name in the box above."
                self._part.set_visibility(True)
        super().show(problem)


def _is_companion(path: Path) -> bool:
    return path.suffix.lower() in _COMPANIONS


def _draw_preview(table: dict[str, Any]) -> None:
    with ui.element().classes("preview"), ui.element("table"):
        for number, row in enumerate([table["top"], *zip(*table["top"].values(), strict=True)]):
            with ui.element("tr"):
                for cell in row:
                    with ui.element("td" if number else "th"):
                        ui.label(cell)
    ui.label(f"Rows: {table['length']:,}. Columns: {len(table['names']):,}.").classes("help")
    for note in table["notes"]:
        ui.label(note).classes("note")
