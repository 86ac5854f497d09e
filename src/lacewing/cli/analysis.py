"""The command of an analysis, made from its function's signature."""

import argparse
import contextlib
from pathlib import Path
from typing import Any

from lacewing.analyses.fields import (
    Assignments,
    Choice,
    Column,
    Columns,
    File,
    Flag,
    Folder,
    Number,
    Numbers,
)
from lacewing.analyses.registry import function_of
from lacewing.analyses.signature import Parameter, parameters
from lacewing.cli.arguments import unused_name
from lacewing.text.terminal import show, tell

_METAVARS = {
    Column: "COL",
    Columns: "COL,COL",
    File: "FILE",
    Folder: "DIR",
    Numbers: "N,N",
    Number: "N",
    Assignments: "NAME=VALUE",
}


class AnalysisCommand:
    def __init__(self, name: str) -> None:
        self.name, self.function = name, function_of(name)
        everything = parameters(self.function)
        self.parameters = [each for each in everything if not each.is_python_only]
        self.has_executor = any(each.name == "executor" for each in everything)

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        for each in self.parameters:
            parser.add_argument(each.name if each.positional else each.flag, **_settings(each))
        if self.has_executor:
            parser.add_argument("--scheduler", metavar="ADDRESS", help="run many fits on Dask")

    def execute(self, options: argparse.Namespace) -> bool:
        arguments = {each.name: getattr(options, each.name) for each in self.parameters}
        if not (options.out or arguments.get("show_model")):
            arguments["out"] = unused_name(self._stem(arguments))
        with contextlib.ExitStack() as stack:
            if self.has_executor and options.scheduler:
                from lacewing.model.executors import connect

                arguments["executor"] = stack.enter_context(connect(options.scheduler))
            result = self.function(**arguments)
        if not result.is_model_only:
            show("\n\n".join(filter(None, [result.table_text(), "\n".join(result.findings)])))
        sentences = [*result.notes, *result.all_doubts()]
        if result.fit is not None and result.fit.converged:
            sentences.append(result.fit.verdict.explain())
        if arguments["out"]:
            sentences.append(f"Results are in {arguments['out']}.")
        tell(*sentences)
        return result.trusted

    def _stem(self, arguments: dict[str, Any]) -> str:
        for each in self.parameters:
            if isinstance(each.field, File) and each.positional and arguments[each.name]:
                return f"{Path(each.field.words(arguments[each.name])[0]).stem}-{self.name}"
        return self.name


def _settings(parameter: Parameter) -> dict[str, Any]:
    field, default = parameter.field, parameter.default
    if isinstance(field, Flag):
        action = argparse.BooleanOptionalAction if default else "store_true"
        return {"action": action, "default": None, "help": field.help.replace("%", "%%")}
    usual = " ".join(field.words(default)) if default is not None else ""
    text = f"{field.help}; default {usual}" if usual else field.help
    settings: dict[str, Any] = {"help": text.replace("%", "%%")}
    if parameter.positional:
        many, one = ("+", None) if parameter.required else ("*", "?")
        return settings | {"metavar": parameter.flag, "nargs": many if field.repeats else one}
    kinds = (word for kind, word in _METAVARS.items() if isinstance(field, kind))
    return settings | {
        "metavar": "|".join(field.choices) if isinstance(field, Choice) else next(kinds, None),
        "required": parameter.required,
        "action": "append" if field.repeats else "store",
    }
