"""What every analysis does before and after its own work."""

import contextlib
import functools
import os
import secrets
import shlex
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

from lacewing.analyses.fields import File, TableFile
from lacewing.analyses.programs import ModelShown, judged_later
from lacewing.analyses.registry import UNFINISHED
from lacewing.analyses.result import EARLIER_RESULT, Result, folder_of_fit
from lacewing.analyses.signature import command_line, parameters
from lacewing.data import read_table
from lacewing.data.parts import split_part
from lacewing.errors import ConvergenceWarning, ModelError, did_you_mean
from lacewing.model import resume
from lacewing.model.folders import FIT, REPORT, checkpoints, prepare_folder
from lacewing.text.terminal import show

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result", bound=Result)


def analysis(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Cleans the arguments, chooses a seed, saves to `out`, and warns if the result is doubtful.

    Every parameter is `Annotated` with one of `fields`. Those before the `*` are positional on the
    command line. An argument of None means its default.
    """

    @functools.wraps(function)
    def wrapped(*ordered: _Arguments.args, **named: _Arguments.kwargs) -> _Result:
        arguments = clean_arguments(function, ordered, named)
        if "out" in arguments:
            result = _in_folder(function, arguments, Path(arguments["out"]))
        elif arguments.get("resume"):
            raise ModelError("--resume", "name the stopped analysis's folder with --out.")
        else:
            result = _result_of(function, arguments)
        if not result.trusted:
            warnings.warn("\n".join(result.all_doubts()), ConvergenceWarning, stacklevel=2)
        return cast(_Result, result)

    return wrapped


def clean_arguments(
    function: Callable[..., Any], ordered: tuple[Any, ...], named: dict[str, Any]
) -> dict[str, Any]:
    known = {each.name: each for each in parameters(function)}
    positional = [name for name, each in known.items() if each.positional]
    if len(ordered) > len(positional) or named.keys() & positional[: len(ordered)]:
        raise TypeError(f"{function.__name__} takes only {positional} without their names")
    arguments = {}
    for name, value in (dict(zip(positional, ordered, strict=False)) | named).items():
        if name not in known:
            raise TypeError(f"{function.__name__} has no {name}. {did_you_mean(name, known)}")
        if value is not None:
            arguments[name] = known[name].clean(value)
    for name, each in known.items():
        if each.required and name not in arguments:
            raise ModelError(each.flag, f"this is needed: {each.field.help}.")
    if "seed" in known:
        arguments.setdefault("seed", secrets.randbelow(2**31))
    return arguments


def _in_folder(function: Callable[..., Result], arguments: dict[str, Any], out: Path) -> Result:
    overwrite = arguments.get("overwrite", False)
    kept = folder_of_fit(out, _is_private(function, arguments))
    new = [folder for folder in {out, kept} if not os.path.lexists(folder)]
    if arguments.get("resume"):
        with judged_later():
            arguments["seed"] = resume(kept, progress=arguments.get("progress", True)).seed
    again = shlex.join(["--out", str(out), "--resume", *["--overwrite"] * overwrite])
    again = f"{command_line(function, arguments)} {again}"
    for folder in dict.fromkeys([out, kept]):
        prepare_folder(folder, overwrite, (REPORT,) if arguments.get("resume") else EARLIER_RESULT)
    try:
        if any(each.name == "resume" for each in parameters(function)):
            (kept / UNFINISHED).write_text(again, encoding="utf-8", errors="replace")
        result = _result_of(function, arguments | {"out": kept})
        result.write(out, overwrite or arguments.get("resume", False))
    except BaseException as error:
        if checkpoints(kept) or ((kept / FIT).exists() and not (out / REPORT).exists()):
            error.__notes__ = [f"To carry on: {again}"]
            raise
        (kept / UNFINISHED).unlink(missing_ok=True)
        for folder in new:
            with contextlib.suppress(OSError):  # it holds something
                folder.rmdir()
        raise
    (kept / UNFINISHED).unlink(missing_ok=True)
    if kept != out:
        result.notes.append(f"The fit and its data are in {kept}. Keep that folder private.")
    return result


def _is_private(function: Callable[..., Any], arguments: dict[str, Any]) -> bool:
    return any(each.field.private and each.name in arguments for each in parameters(function))


def _result_of(function: Callable[..., Result], arguments: dict[str, Any]) -> Result:
    tables = {
        each.name: read_table(arguments[each.name])
        for each in parameters(function)
        if isinstance(each.field, TableFile) and each.name in arguments
    }
    try:
        result = function(**arguments | tables)
    except ModelShown as shown:
        show(shown.specification.program.rstrip())
        result = Result("The model", [], specification=shown.specification, is_model_only=True)
    assumed = [note for table in tables.values() for note in table.notes]
    result.notes = list(dict.fromkeys([*assumed, *result.notes]))
    result.command = command_line(function, arguments)
    result.inputs = _input_files(function, arguments)
    result.is_private = _is_private(function, arguments)
    return result


def _input_files(function: Callable[..., Any], arguments: dict[str, Any]) -> list[Path]:
    return [
        Path(split_part(word)[0]).resolve()
        for each in parameters(function)
        if isinstance(each.field, File) and each.name in arguments
        for word in each.field.words(arguments[each.name])
    ]
