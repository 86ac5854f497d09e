"""What a worker does, in the folder that holds the inputs. Arguments and results are JSON."""

import inspect
import secrets
from dataclasses import asdict
from typing import Any

from lacewing.analyses.registry import function_of
from lacewing.analyses.signature import command_line, parameters
from lacewing.app import program
from lacewing.app.workspace import RESULTS
from lacewing.data import read_table
from lacewing.model.progress import Listener

_PREVIEW_ROWS, _PREVIEW_COLUMNS, _PREVIEW_LETTERS, _MOST_NOTES = 4, 30, 30, 10


def preview(name: str, _: Listener) -> dict[str, Any]:
    table = read_table(name)
    top = table.take(range(min(len(table), _PREVIEW_ROWS)))
    names = [each for each in table.names if each and table.names.count(each) == 1]
    return {
        "names": names,
        "length": len(table),
        "top": {
            each: [cell[:_PREVIEW_LETTERS] for cell in top.labels(each, missing=True).tolist()]
            for each in names[:_PREVIEW_COLUMNS]
        },
        "notes": table.notes[:_MOST_NOTES],
    }


def rank_check(arguments: dict[str, Any], _: Listener) -> dict[str, Any]:
    """What `prevalence` would say, before it samples, and the priors that it would use."""
    from lacewing.analyses.prevalence.analysis import read_design
    from lacewing.analyses.prevalence.identification import identification_of

    known = inspect.signature(read_design).parameters
    design = read_design(notes=[], **{k: value for k, value in arguments.items() if k in known})
    return {
        "sentence": identification_of(design).sentence(),
        "beliefs": dict(zip(design.names, map(asdict, design.beliefs), strict=False)),
    }


def run_analysis(name: str, arguments: dict[str, Any], progress: Listener) -> dict[str, Any]:
    function = function_of(name)
    if any(each.name == "progress" for each in parameters(function)):
        arguments["progress"] = progress
    result = function(**arguments, out=RESULTS)
    return {"command": result.command, "trusted": result.trusted}


def run_program(arguments: dict[str, Any], progress: Listener) -> dict[str, Any]:
    arguments = {"seed": secrets.randbelow(2**31), **arguments, "report": True}
    fit = program.run(**arguments, out=RESULTS, progress=progress)
    return {"command": command_line(program.run, arguments), "trusted": fit.converged}
