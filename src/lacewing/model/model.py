"""A program with its data."""

from __future__ import annotations

import os
import secrets
import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

from numpy.typing import ArrayLike

from lacewing.data import DataSource, read_data, read_source
from lacewing.errors import ConvergenceWarning, ModelError, Source
from lacewing.ir.ops import Values
from lacewing.model.convergence import sample
from lacewing.model.density import AS_WRITTEN, Density
from lacewing.model.fit import Fit, prepare_folder
from lacewing.model.outputs import Outputs
from lacewing.model.program import Program
from lacewing.model.progress import Progress
from lacewing.model.run import Run
from lacewing.model.settings import Settings
from lacewing.posterior import Provenance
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
) -> Model:
    """The model in a file: a program, or R text that holds one. See `Model` for the rest."""
    return Model(read_source(path), data, set=set, dialect=dialect)


def _settings(derived: Derived) -> list[str]:
    if isinstance(derived, Mapping):
        return [f"{name}={value}" for name, value in derived.items()]
    return [derived] if isinstance(derived, str) else list(derived or ())


def _tell(notes: Sequence[str]) -> None:
    for note in notes:
        print(note, file=sys.stderr)


class Model:
    """A BUGS, JAGS or Stan program, checked against its data.

    Args:
        program: Its text.
        data: A path, a mapping or a data frame, or a list of them.
        set: Further data, as `"NAME=EXPRESSION"`, a list of those, or a mapping.
        dialect: "bugs" or "jags", needed only where the two differ and nothing shows which it is.

    Raises:
        ModelError: With the line and the cause of a mistake in the program or the data.
    """

    def __init__(
        self,
        program: str | Source,
        data: DataSources = None,
        *,
        set: Derived = None,
        dialect: Dialect | None = None,
    ) -> None:
        if dialect not in (None, "bugs", "jags"):
            raise ModelError(None, f'The dialect must be "bugs" or "jags", not {dialect!r}.')
        source = program if isinstance(program, Source) else Source("the model", program)
        self._program = Program(source, read_data(data), _settings(set), dialect)
        self._densities: dict[Program, Density] = {}

    @property
    def notes(self) -> list[str]:
        """What was assumed in reading the program and its data, in words."""
        return list(self._program.translation.data.notes)

    def explain(self, passes: Passes | None = None) -> Explanation:
        """What the model is and how it would be sampled, with its plate graph."""
        from lacewing.explanation import explain  # here, so that a fit never waits for it to load

        translation = self._program.translation
        plan = Plan(translation.graph, passes or Passes())
        return explain(translation, plan, self._program.settings)

    def compiled(self, passes: Passes) -> Outputs:
        return self._program.compiled(passes)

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
        return self._program.unrolled_enough(lambda program: self._density(program)(point))

    def constrain(self, point: ArrayLike) -> dict[str, Values]:
        """The value of each unknown at an unconstrained point."""
        return self._density(self._program).constrain(point)

    def unconstrain(self, values: Mapping[str, ArrayLike]) -> Values:
        """The point at which the unknowns have these values."""
        return self._density(self._program).unconstrain(values)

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
        progress: bool = True,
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
            out: A folder to save the results in; `overwrite` lets it hold earlier ones.
            progress: Whether to print the notes, and show a bar in a terminal or notebook.
            passes: Switches for the structure passes, which never change the posterior.
        """
        starts = inits if isinstance(inits, list | tuple) else [] if inits is None else [inits]
        if isinstance(monitor, str):
            monitor = [name.strip() for name in monitor.split(",") if name.strip()]
        settings = Settings(
            max(chains, len(starts)) if starts else chains,
            draws,
            ess,
            warmup,
            thin,
            target_accept,
            secrets.randbelow(2**31) if seed is None else seed,
            [read_data(each) for each in starts],
            monitor,
        )
        if out is not None:
            prepare_folder(out, overwrite)
        bar = Progress(progress)
        _tell(self.notes if progress else [])

        def attempt(program: Program) -> Run:
            translation = program.translation
            provenance = Provenance(
                program.source.text,
                translation.language,
                translation.dialect or "",
                {n: v for n, v in translation.data.arrays.items() if n in translation.used},
                int(settings.seed),
                settings.recorded(),
            )
            return sample(program.compiled, passes or Passes(), settings, bar, provenance)

        try:
            run = self._program.for_seed(settings.seed).unrolled_enough(attempt)
        finally:
            bar.close()
        run.values(run.monitored)
        fit = Fit(run, self.notes)
        _tell(run.notes if progress else [])
        if out is not None:
            fit.save(out, overwrite)
        if run.verdict is not None and not run.verdict.converged:
            warnings.warn(run.verdict.explain(), ConvergenceWarning, stacklevel=2)
        elif fit.divergences:
            transitions = settings.chains * run.length * run.thin
            message = f"{fit.divergences:,} of {transitions:,} transitions diverged."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return fit
