"""The parameters of an analysis, from which its command and its form are made."""

import inspect
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, get_args, get_type_hints

from lacewing.analyses.fields import Field, Flag
from lacewing.errors import ModelError

_NOT_REPEATED = (
    "out",
    "overwrite",
    "resume",
)  # a command that repeats a result must not replace it


@dataclass(frozen=True)
class Parameter:
    name: str
    field: Field
    default: Any = None
    required: bool = False
    positional: bool = False

    @property
    def flag(self) -> str:
        """Its name on a command line, which is also the place in a message about it."""
        return self.name.upper() if self.positional else "--" + self.name.replace("_", "-")

    @property
    def is_python_only(self) -> bool:
        return type(self.field) is Field

    def clean(self, value: Any) -> Any:
        try:
            return self.field.clean(value)
        except ValueError as error:
            raise ModelError(self.flag, str(error)) from None

    def words(self, value: Any) -> list[str]:
        if isinstance(self.field, Flag):
            flag = self.flag if value else f"--no-{self.flag[2:]}"
            return [] if value == bool(self.default) else [flag]
        words = self.field.words(value)
        if self.positional:
            return words
        if self.default is not None and words == self.field.words(self.default):
            return []
        pairs = ([f"{self.flag}={w}"] if w.startswith("-") else [self.flag, w] for w in words)
        return [word for pair in pairs for word in pair]


def parameters(function: Callable[..., Any]) -> list[Parameter]:
    found = []
    for name, each in inspect.signature(function, eval_str=True).parameters.items():
        if each.kind is each.VAR_KEYWORD:
            shared = get_type_hints(get_args(each.annotation)[0], include_extras=True)
            found += [Parameter(key, get_args(hint)[1]) for key, hint in reversed(shared.items())]
            continue
        required, positional = each.default is each.empty, each.kind is not each.KEYWORD_ONLY
        field = each.annotation.__metadata__[-1]
        found.append(
            Parameter(name, field, None if required else each.default, required, positional)
        )
    return found


def command_line(function: Callable[..., Any], arguments: Mapping[str, Any]) -> str:
    """The shell command that calls the function with these clean arguments."""
    words = ["lacewing", function.__name__.replace("_", "-")]
    for each in parameters(function):
        if each.name in arguments and not (each.is_python_only or each.name in _NOT_REPEATED):
            words += each.words(arguments[each.name])
    return shlex.join(words)
