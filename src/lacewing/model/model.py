"""A program with its data."""

from __future__ import annotations

import dataclasses
import os
import secrets
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

from numpy.typing import ArrayLike

from lacewing.data import Data, DataSource, read_data, read_source
from lacewing.errors import ModelError, Source
from lacewing.ir.ops import Values
from lacewing.model.density import AS_WRITTEN, Density
from lacewing.model.fit import Fit
from lacewing.model.jobs import begin, warned
from lacewing.model.outputs import Outputs
from lacewing.model.program import Labels, Program
from lacewing.model.progress import Listener
from lacewing.model.settings import Settings, names_from
from lacewing.structure import Passes, Plan

if TYPE_CHECKING:
    from lacewing.bugs import Dialect
    from lacewing.explanation import Explanation

DataSources: TypeAlias = "DataSource | Sequence[DataSource] | None"
Derived = str | Sequence[str] | Mapping[str, object] | None


def load(
    path: str | os.PathLike[str],
    data: DataSources = None,
    *,
    set: Derived = None,
    dialect: Dialect | None = None,
    labels: Labels | None = None,
) -> Model:
    """The model in a file: a program, or R text that holds one. See `Model` for the rest."""
    return Model(read_source(path), data, set=set, dialect=dialect, labels=labels)


def _settings(derived: Derived) -> list[str]:
    if isinstance(derived, Mapping):
        return [f"{name}={value}" for name, value in derived.items()]
    return [derived] if isinstance(derived, str) else list(derived or ())


class Model:
    """A BUGS, JAGS or Stan program, checked against its data.

    Args:
        program: Its text.
        data: A path, a mapping or a data frame, or a list of them.
        set: Further data, as `"NAME=EXPRESSION"`, a list of those, or a mapping.
        dialect: "bugs" or "jags", needed only where the two differ and nothing shows which it is.
        labels: Names for the rows of results: for a variable, a list (or None) for each axis.

    Raises:
        ModelError: With the line and the cause of a mistake in the program or the data.
    """

    def __init__(
        self,
        program: str | Source,
        data: DataSources | Data = None,
        *,
        set: Derived = None,
        dialect: Dialect | None = None,
        labels: Labels | None = None,
    ) -> None:
        if dialect not in (None, "bugs", "jags"):
            raise ModelError(None, f'The dialect must be "bugs" or "jags", not {dialect!r}.')
        source = program if isinstance(program, Source) else Source("the model", program)
        data = data if isinstance(data, Data) else read_data(data)
        names = {
            name: [None if axis is None else list(map(str, axis)) for axis in axes]
            for name, axes in (labels or {}).items()
        }
        self.program = Program(source, data, _settings(set), dialect, names)
        self._densities: dict[Program, Density] = {}

    @classmethod
    def of(cls, program: Program) -> Model:
        model = cls.__new__(cls)
        model.program, model._densities = program, {}
        return model

    def __reduce__(self) -> tuple[object, ...]:
        return Model.of, (self.program,)

    def with_program(self, text: str) -> Model:
        """Another program on the same data, with the same `set`, dialect, labels and includes."""
        old = self.program
        source = dataclasses.replace(old.source, text=text)
        model = Model(source, old.data, set=old.settings, dialect=old.dialect, labels=old.labels)
        model.program.titles = old.titles
        return model

    def with_data(
        self, data: DataSources | Data, *, set: Derived = None, labels: Labels | None = None
    ) -> Model:
        """The same program on these data alone. `set` and `labels` are as before unless given."""
        old = self.program
        return Model(
            old.source,
            data,
            set=old.settings if set is None else set,
            dialect=old.translation.dialect or old.dialect,  # type: ignore[arg-type]
            labels=old.labels if labels is None else labels,
        )

    @property
    def notes(self) -> list[str]:
        """What was assumed in reading the program and its data, in words."""
        return list(self.program.translation.data.notes)

    def explain(self, passes: Passes | None = None) -> Explanation:
        """What the model is and how it would be sampled, with its plate graph."""
        from lacewing.explanation import explain  # here, so that a fit never waits for it to load

        translation = self.program.translation
        plan = Plan(translation.graph, passes or Passes())
        return explain(translation, plan, self.program.settings)

    def compiled(self, passes: Passes) -> Outputs:
        return self.program.compiled(passes)

    def _density(self, program: Program) -> Density:
        if program not in self._densities:
            self._densities[program] = Density(program.compiled(AS_WRITTEN))
        return self._densities[program]

    @property
    def dimension(self) -> int:
        """The number of unconstrained coordinates in a point."""
        return self.compiled(AS_WRITTEN).engine.size

    def log_density_gradient(self, point: ArrayLike) -> tuple[float, Values]:
        """At an unconstrained point: with the Jacobian, up to a constant, and -inf if rejected."""
        return self.program.unrolled_enough(lambda program: self._density(program)(point))

    def constrain(self, point: ArrayLike) -> dict[str, Values]:
        """The value of each unknown at an unconstrained point."""
        return self._density(self.program).constrain(point)

    def unconstrain(self, values: Mapping[str, ArrayLike]) -> Values:
        """The point at which the unknowns have these values."""
        return self._density(self.program).unconstrain(values)

    def sample(
        self,
        *,
        chains: int = 4,
        draws: int | None = None,
        ess: float = 400,
        warmup: int | None = None,
        thin: int = 1,
        target_accept: float | None = None,
        seed: int | None = None,
        inits: DataSources = None,
        monitor: str | Sequence[str] | None = None,
        out: str | os.PathLike[str] | None = None,
        overwrite: bool = False,
        report: bool = False,
        progress: bool | Listener = True,
        passes: Passes | None = None,
    ) -> Fit:
        """Draw from the posterior.

        Args:
            chains: How many chains, or as many as there are `inits` if that is more.
            draws: Exactly this many in each chain. By default the run grows until it converges.
            ess: The bulk and tail effective sample size that every monitored quantity needs.
            warmup: Iterations of warm-up; by default as many as seem to be needed.
            thin: Keep one transition in this many.
            target_accept: Where step sizes start to aim. Divergences raise it.
            seed: The same seed gives the same draws. By default one is chosen, and recorded.
            inits: Starting values, a path or a mapping for each chain. They may be partial.
            monitor: The variables to summarise and hold to `ess`.
            out: A folder for checkpoints, from which `resume` carries on, and then the results.
            overwrite: Whether that folder may hold an earlier result, or an unfinished run.
            report: Whether to write report.html there too.
            progress: Whether to print the notes, and show a bar in a terminal or notebook; or a
                function to call instead, with the stage, the count done and the total or None.
            passes: Switches for the structure passes, which never change the posterior.
        """
        starts = inits if isinstance(inits, list | tuple) else [] if inits is None else [inits]
        settings = Settings(
            max(chains, len(starts)) if starts else chains,
            draws,
            ess,
            warmup,
            thin,
            target_accept,
            secrets.randbelow(2**31) if seed is None else seed,
            [read_data(each) for each in starts],
            names_from(monitor) or None,
        )
        fit = begin(self.program, passes or Passes(), settings, out, overwrite, report, progress)
        if fit.run.program is self.program:
            fit.model = self
        return warned(fit)
