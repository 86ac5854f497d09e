"""The end of every page: Run, progress, Cancel, and then the report."""

import asyncio

from nicegui import background_tasks, ui

from lacewing.app.controls import Control, scroll_to
from lacewing.app.form import Form
from lacewing.app.problems import Problem
from lacewing.app.workspace import Outcome, Submission, discard


class Runner:
    """Calls `task` in a worker, with `leading` and then the form's arguments."""

    def __init__(self, form: Form, task: str, *leading: str) -> None:
        self.form, self.visit, self.task, self.leading = form, form.visit, task, leading
        self._elsewhere = Control("run")
        self._elsewhere.end()
        with ui.element().classes("actions"):
            self._run = ui.button("Run", icon="play_arrow", on_click=self._submit)
            self._run.props("unelevated no-caps")
            self._cancel = ui.button("Cancel", color="negative", on_click=self._stop)
            self._cancel.props("outline no-caps")
            self._status = ui.label().classes("status").props("role=status")
            self._bar = ui.linear_progress(show_value=False, size="6px")
            self._bar.props("rounded instant-feedback")
        self._result = ui.element().classes("result")
        self._set_running(False)
        self.visit.listener = self._progress
        if self.visit.job is not None:  # the page was reloaded
            self._present()
            background_tasks.create(self._follow(self.visit.job))

    def _set_running(self, is_running: bool) -> None:
        self._run.set_enabled(not is_running)
        self._cancel.set_visibility(is_running)
        self._bar.set_visibility(is_running)
        self._bar.classes(**{"add" if is_running else "remove": "unsaved"})

    def _progress(self, stage: str, done: int, total: int | None) -> None:
        self._status.text = f"{stage}: {done:,} of {total:,}" if total else f"{stage}…"
        self._bar.props["indeterminate"] = not total
        self._bar.value = done / total if total else 0

    def _stop(self) -> None:
        if self.visit.job is not None and not self.visit.job.cancelling():
            self.visit.job.cancel()

    async def _submit(self) -> None:
        if self.visit.job is not None and not self.visit.job.done():
            return
        self._elsewhere.show(None)
        self._result.classes("stale")
        self._status.text = "Nothing was run. See the message in red."
        if (submission := self.form.submit()) is not None:
            self.visit.job = self.visit.start(self._perform(submission))
            await self._follow(self.visit.job)

    async def _follow(self, job: asyncio.Task[None]) -> None:
        self._result.classes("stale")
        self._set_running(True)
        self._progress("Working", 0, None)
        await asyncio.wait([job])
        if self._run.is_deleted:
            return
        self._set_running(False)
        try:
            job.result()
            self._present()
        except asyncio.CancelledError:
            self._status.text = "Cancelled."
        except Problem as problem:
            self._status.text = "The run stopped. See the message in red."
            self.form.show(problem, self._elsewhere)

    async def _perform(self, submission: Submission) -> None:
        visit = self.visit
        try:
            folder = visit.workspace.stage(submission)
        except OSError as error:
            raise Problem("", f"The inputs could not be kept: {error.strerror}.") from None
        arguments = [*self.leading, submission.arguments]
        try:
            answer = await visit.workers.run(
                self.task, folder, arguments, lambda *progress: visit.listener(*progress)
            )
        except BaseException:
            discard(folder)
            raise
        visit.workspace.keep(Outcome(folder, list(submission.files), **answer))

    def _present(self) -> None:
        if (outcome := self.visit.workspace.outcome) is None:
            return
        address, name = f"/results/{outcome.key}", self.visit.name
        doubt = "Finished, but do not rely on the results. The report says why."
        self._status.text = "Finished." if outcome.trusted else doubt
        with self._result.clear().classes("unsaved", remove="stale"):
            ui.label("This report is from an earlier run.").classes("note earlier")
            with ui.element().classes("actions"):
                self._download("Download report", f"{address}/report/{name}-report.html")
                self._download("Download all, with inputs (zip)", f"{address}/archive/{name}.zip")
            ui.label("In the folder of the zip, this command repeats the analysis:").classes("help")
            ui.label(outcome.command).classes("command")
            frame = ui.element("iframe").classes("report")
            frame.props.update(sandbox="", src=f"{address}/view", title="Report")
        scroll_to(self._result, "start")

    def _download(self, label: str, address: str) -> None:
        button = ui.button(label, icon="download").props("outline no-caps")
        button.props.update(href=address, download="")
        button.on_click(lambda: self._result.classes(remove="unsaved"))
