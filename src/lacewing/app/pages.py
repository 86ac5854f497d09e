"""The addresses of the pages, the frame around each, and the page that any analysis gets."""

import contextlib
import importlib
import inspect
import logging
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from fastapi import HTTPException, Request, Response
from nicegui import app, run, ui

from lacewing.analyses.registry import ANALYSES, function_of
from lacewing.app.controls import Control, label_of, sentence
from lacewing.app.form import Form
from lacewing.app.prevalence_page import prevalence_form
from lacewing.app.problems import Problem
from lacewing.app.program_page import program_form
from lacewing.app.running import Runner
from lacewing.app.visit import Visit, add_routes
from lacewing.app.workers import Workers
from lacewing.errors import ModelError

_HOME, _PROGRAM = "prevalence", "model"
_PATIENCE: dict[str, Any] = {"response_timeout": 120, "reconnect_timeout": 24 * 3600}
_IMPORTING = threading.Lock()


def add_pages(workers: Workers) -> None:
    add_routes()
    ui.add_css(Path(__file__).with_name("style.css"), shared=True)
    app.colors(primary="#1b7f66", negative="#b3261e")

    @ui.page("/", **_PATIENCE)
    async def home(request: Request) -> Response | None:
        return await _page(_HOME, workers, request)

    @ui.page("/{name}", **_PATIENCE)
    async def named(name: str, request: Request) -> Response | None:
        if name != _PROGRAM and name not in ANALYSES:
            raise HTTPException(404, "There is no such analysis.")
        return await _page(name, workers, request)


def _function(name: str) -> Callable[..., Any]:
    """Loaded only when its page is opened, so that one that is broken spoils no other."""
    with _IMPORTING:
        if name == _PROGRAM:
            return importlib.import_module("lacewing.app.program").run  # type: ignore[no-any-return]
        return function_of(name)


async def _page(name: str, workers: Workers, request: Request) -> Response | None:
    if "nicegui-check" in request.headers:  # a page that has lost its connection, and is still open
        return Response()
    is_prefetch = "sec-purpose" in request.headers  # which may never be shown
    with _frame(name):
        try:
            function = await run.io_bound(_function, name)
            assert function is not None
            key = "" if is_prefetch else request.query_params.get("form", "")
            form = Form(function, Visit.of(key, workers, name))
        except Exception as error:
            _explain_absence(error)
            return None
        ui.label(_introduction(function)).classes("introduction")
        if name == _PROGRAM:
            program_form(form)
        elif name == _HOME:
            prevalence_form(form)
        else:
            with ui.element().classes("card"):
                form.add_rest()
        Runner(form, *(["run_program"] if name == _PROGRAM else ["run_analysis", name]))
        form.visit.move_here()
    return None


def _introduction(function: Callable[..., Any]) -> str:
    """The first paragraph of the docstring. The others speak of the command line."""
    return (inspect.getdoc(function) or "").partition("\n\n")[0]


def _explain_absence(error: Exception) -> None:
    problem = Problem("", "This analysis could not be loaded.", "The others are not affected.")
    if isinstance(error, ModelError):
        problem = Problem.of(error)
    else:
        logging.getLogger(__name__).error(problem.text, exc_info=error)
    notice = Control("page")
    notice.end()
    notice.show(problem)


@contextlib.contextmanager
def _frame(current: str) -> Iterator[None]:
    titles = {_HOME: label_of(_HOME), _PROGRAM: "Your own model"}
    titles |= {name: label_of(name) for name in sorted(ANALYSES)}
    ui.page_title(f"{titles[current]} · Lacewing")
    with ui.element().classes("frame"):
        with ui.element("nav"):
            ui.label("Lacewing").classes("brand")
            for name, title in titles.items():
                with ui.link(target=f"/{name}").classes("current" * (name == current)):
                    ui.label(title)
                    entry = ANALYSES.get(name)
                    summary = entry.summary if entry else "run any BUGS, JAGS or Stan program"
                    ui.label(sentence(summary)).classes("summary")
        with ui.element().classes("page"):
            ui.label(titles[current]).classes("title").props("role=heading aria-level=1")
            yield
