"""The names that a BUGS program may use for distributions and functions."""

from __future__ import annotations

import functools
import importlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from lacewing.bugs.syntax import Dialect

_Build = TypeVar("_Build", bound=Callable[..., Any])


class ArgumentError(Exception):
    """Arguments that do not fit together. The caller adds the place; give a whole sentence."""


@dataclass(frozen=True)
class Entry:
    """One meaning of a name. The annotations of `build` say what each argument must be.

    `Expr` is a single number, and a function of those alone also applies element by element.
    `Tensor` is an array of any rank, a single number included. `*args` takes any number.
    """

    name: str
    build: Callable[..., Any]
    dialect: Dialect | None  # set only where the same call means something else in the other

    @functools.cached_property
    def parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.build, eval_str=True).parameters.values())

    def accepts(self, count: int) -> bool:
        parameters = self.parameters
        if parameters and parameters[-1].kind is inspect.Parameter.VAR_POSITIONAL:
            return count >= len(parameters)
        return sum(p.default is p.empty for p in parameters) <= count <= len(parameters)


class Registry(dict[str, list[Entry]]):
    """It starts with the common names. The rest take long to load, so they wait to be asked for."""

    def meanings_of(self, name: str) -> list[Entry]:
        if name not in self:
            load_library()
        return self.get(name, [])

    def define(self, *names: str, dialect: Dialect | None = None) -> Callable[[_Build], _Build]:
        """Register a function under each name. Its docstring goes into the reference."""

        def register(build: _Build) -> _Build:
            for name in names:
                self.setdefault(name, []).append(Entry(name, build, dialect))
            return build

        return register


def load_library() -> None:
    importlib.import_module("lacewing.bugs.library")


DISTRIBUTIONS = Registry()  # each returns a Distribution
FUNCTIONS = Registry()  # each returns an Expr or a Tensor
