"""A program with its data, translated and compiled as often as seeds and passes require."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from lacewing.data import Data
from lacewing.data.translation import Translation
from lacewing.distributions.graph import UnrollMore
from lacewing.errors import ModelError, Source, did_you_mean
from lacewing.model.engine import Engine
from lacewing.model.outputs import Outputs
from lacewing.model.starts import NoStart
from lacewing.stan.embedding import is_stan
from lacewing.stan.includes import bundled
from lacewing.structure import Passes, Plan

if TYPE_CHECKING:
    from lacewing.bugs import Dialect

Labels = Mapping[str, Sequence[Sequence[str] | None]]

_Result = TypeVar("_Result")
_FIRST_UNROLLED, MOST_UNROLLED = 32, 8192  # passes of a loop that an unknown ends


class Program:
    """`data` are as they were given; `translation.data` adds what is derived from them.

    `titles` is None unless an analysis wrote the program. It then has what users call the elements
    of some variables, or a column of the data.
    """

    def __init__(
        self,
        source: Source,
        data: Data,
        settings: Sequence[str],
        dialect: Dialect | None,
        labels: Labels,
        seed: int = 0,
        unrolled: int = _FIRST_UNROLLED,
        titles: dict[str, list[str]] | None = None,
    ) -> None:
        source = bundled(source)
        self.source, self.data, self.settings, self.dialect = source, data, settings, dialect
        self.seed, self.unrolled, self.titles = seed, unrolled, titles
        self.labels: dict[str, Sequence[Sequence[str] | None]] = {}
        self._inputs = source, data, settings, dialect, self.labels
        self.translation = _translate(source, data, settings, dialect, seed, unrolled)
        self.add_labels(labels)
        self._compiled: dict[Passes, Outputs] = {}
        self._longer: Program | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (*self._inputs, self.seed, self.unrolled, self.titles)

    def add_labels(self, labels: Labels) -> None:
        _add_labels(self.translation, labels)
        self.labels.update(labels)

    def compiled(self, passes: Passes) -> Outputs:
        with self._lock:
            if passes not in self._compiled:
                engine = Engine(Plan(self.translation.graph, passes))
                self._compiled[passes] = Outputs(engine, self.translation.labels)
            return self._compiled[passes]

    def for_seed(self, seed: int) -> Program:
        if not self.translation.simulates_data:
            return self
        return Program(*self._inputs, seed, titles=self.titles)

    def unrolled_enough(self, use: Callable[[Program], _Result]) -> _Result:
        """Use it or, if its loops were traced too few times for that, a longer version."""
        try:
            return use(self)
        except UnrollMore:
            if self.unrolled >= MOST_UNROLLED:
                raise
        except NoStart as error:  # a loop in the density that is cut short rejects the point
            graph = self.translation.graph
            terms = {draw.span for draw in graph.draws}
            errors = [alarm.error for alarm in graph.alarms if alarm.error.where in terms]
            cuts = [each for each in errors if isinstance(each, UnrollMore)]
            if not cuts or self.unrolled >= MOST_UNROLLED:
                raise next((cut for cut in cuts if cut.where == error.where), error) from None
        self._longer = self._longer or Program(
            *self._inputs, self.seed, 4 * self.unrolled, self.titles
        )
        return self._longer.unrolled_enough(use)


def _add_labels(translation: Translation, labels: Labels) -> None:
    variables = translation.graph.variables
    for name, axes in labels.items():
        if name not in variables:
            raise ModelError("labels", f"the model has no {name}.", did_you_mean(name, variables))
        shape = variables[name].shape
        if len(axes) > len(shape):
            raise ModelError(
                "labels",
                f"{name} has {len(shape)} axes, but labels for {len(axes)}.",
                'Give a list of names for each axis, as in {"beta": [["age", "sex"]]}.',
            )
        for axis, names in enumerate(axes):
            if names is None:
                continue
            if not len(names) == len(set(names)) == shape[axis]:
                problem = f"axis {axis + 1} of {name} needs {shape[axis]} different names"
                raise ModelError("labels", f"{problem}, not {len(set(names))} of {len(names)}.")
            translation.labels.setdefault(name, {})[axis] = list(names)


def _translate(
    source: Source,
    data: Data,
    settings: Sequence[str],
    dialect: Dialect | None,
    seed: int,
    unrolled: int,
) -> Translation:
    """Each front end is imported only if it is needed."""
    if not is_stan(source):
        from lacewing import bugs

        return bugs.translate(source, data, settings, dialect, seed)
    from lacewing.stan.front_end import translate

    for setting in settings:
        from lacewing.bugs.preparation import apply_setting

        data = apply_setting(data, setting)
    while True:
        try:
            return translate(source, data, seed, unrolled)
        except UnrollMore:  # in transformed data
            if (unrolled := 4 * unrolled) > MOST_UNROLLED:
                raise
