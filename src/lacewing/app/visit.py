"""What belongs to one open page, and the addresses that serve its results."""

import asyncio
import secrets
from collections.abc import Coroutine
from typing import Any

from fastapi import HTTPException
from nicegui import Client, app, ui
from starlette.background import BackgroundTask
from starlette.responses import FileResponse

from lacewing.app.entries import copy_entries
from lacewing.app.workers import Listener, Workers
from lacewing.app.workspace import Outcome, Workspace

_VISITS: dict[str, "Visit"] = {}
_UNSTORED = {"Cache-Control": "no-store"}
_FRAMED = {
    "Content-Security-Policy": (
        "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
        "frame-ancestors 'self'"
    ),
    "X-Frame-Options": "SAMEORIGIN",
}
# A page that only loses its connection, as when a laptop sleeps, keeps its work. So does one that
# is reloaded, since its successor has taken over by the time that it says it has left.
_ON_LEAVING = """<script>
let isEdited = location.search === "?form={key}";
history.replaceState(null, "", "?form={key}");
addEventListener("pagehide", () => navigator.sendBeacon("/leave/" + window.clientId));
for (const kind of ["input", "drop"]) addEventListener(kind, () => (isEdited = true), true);
addEventListener("click", (e) => e.target.closest("a[download]") && (isEdited = false), true);
addEventListener("beforeunload", (e) => {
  if (isEdited || document.querySelector(".unsaved")) e.preventDefault();
});
</script>"""


class Visit:
    """When its page closes, its work stops and its files go.

    Attributes:
        job: The latest run.
        listener: Shows a run's progress on the page.
    """

    def __init__(self, workers: Workers, name: str) -> None:
        self.workers, self.name, self.workspace = workers, name, Workspace(workers.root)
        self.job: asyncio.Task[None] | None = None
        self.listener: Listener = lambda *_: None
        self._work: set[asyncio.Task[Any]] = set()
        self._key = secrets.token_urlsafe()
        self._page: Client | None = None

    @classmethod
    def of(cls, key: str, workers: Workers, name: str) -> "Visit":
        """The one whose key is in the page's address, or else a new one."""
        visit = _VISITS.get(key)
        return visit if visit and visit.name == name else cls(workers, name)

    def move_here(self) -> None:
        """To the page being built, with whatever was entered on the last one."""
        last, page = self._page, ui.context.client
        _VISITS[self._key], self._page = self, page
        page.on_delete(self._end)
        ui.add_head_html(_ON_LEAVING.replace("{key}", self._key))
        if last is not None:
            copy_entries(last.content, page.content)
            with last.content.clear():
                ui.label("This form is now open in another tab.").classes("note")

    @property
    def is_busy(self) -> bool:
        return bool(self._work)

    def start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._work.add(task)
        task.add_done_callback(self._work.discard)
        return task

    async def _end(self, page: Client) -> None:
        if page is not self._page:
            return
        del _VISITS[self._key]
        for task in self._work:
            task.cancel()
        await asyncio.gather(*self._work, return_exceptions=True)
        self.workspace.close()


def _outcome(key: str) -> Outcome:
    for visit in list(_VISITS.values()):
        if (outcome := visit.workspace.outcome) and outcome.key == key:
            return outcome
    raise HTTPException(404, "This result is no longer kept.")


def add_routes() -> None:
    @app.get("/results/{key}/view")
    def view(key: str) -> FileResponse:
        return FileResponse(_outcome(key).report, headers=_UNSTORED | _FRAMED)

    @app.get("/results/{key}/report/{name}")
    def report(key: str, name: str) -> FileResponse:
        return FileResponse(_outcome(key).report, headers=_UNSTORED, filename=name)

    @app.get("/results/{key}/archive/{name}")
    def archive(key: str, name: str) -> FileResponse:
        path = _outcome(key).archive()
        removal = BackgroundTask(path.unlink, missing_ok=True)
        return FileResponse(path, headers=_UNSTORED, filename=name, background=removal)

    @app.post("/leave/{client_id}")
    async def leave(client_id: str) -> None:
        if client := Client.instances.get(client_id):
            client.delete()
