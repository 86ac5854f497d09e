"""The result of a run."""

from __future__ import annotations

import dataclasses
import os
import warnings
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from lacewing.errors import ConvergenceWarning, ModelError, did_you_mean
from lacewing.ir.ops import Values
from lacewing.model import restoring
from lacewing.model.folders import (
    FIT,
    REPORT,
    SUMMARY,
    checkpoints,
    claimed,
    discard_all,
    publish,
    resume_command,
)
from lacewing.model.progress import Listener
from lacewing.model.run import Run
from lacewing.posterior import Posterior, Verdict, assess, read_fit, to_datatree, write_fit
from lacewing.posterior.quantities import Quantities

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from lacewing.model.model import Model
    from lacewing.report.document import Report

_WITHOUT_DATA = (
    "This fit was shared without its data, so it has summaries and plots of its stored draws but "
    "no other nodes, checks, predictions or further draws."
)
_FAILED_WHOLE = "The full fit, of which this is a part, had not converged."


class HasFit(Protocol):
    """The result of an analysis."""

    @property
    def fit(self) -> Fit | None: ...


def fit_of(given: Fit | HasFit) -> Fit:
    fit = getattr(given, "fit", given)
    if not isinstance(fit, Fit):
        problem = f"A fit is needed here, or a result that has one, not a {type(given).__name__}."
        raise ModelError(None, problem, "Get one from model.sample() or lacewing.open().")
    return fit


def open_fit(path: str | os.PathLike[str]) -> Fit:
    """The fit in a folder of results, or in a fit.nc. Nothing in it is executed but its model."""
    folder = Path(path)
    file = folder / FIT if os.path.isdir(folder) else folder  # noqa: PTH112 (never raises)
    if file != folder and not os.path.lexists(file):
        if checkpoints(folder):
            advice = f"If it has stopped, finish it with: {resume_command(folder)}"
            raise ModelError(str(folder), "the run in this folder has not finished.", advice)
        advice = "If a run was stopped before it began to sample, start it again."
        if os.path.isdir(private := f"{folder}-private"):  # noqa: PTH112
            advice = f"Its fit, which holds the data, is in {private}. Give that folder."
        raise ModelError(str(folder), f"this folder holds no {FIT} and no checkpoint.", advice)
    stored = read_fit(file)
    with restoring.explaining_damage(str(file)):
        return Fit(stored)


class Fit:
    """Draws from a posterior. `fit["name"]` is an array of shape (chain, draw, *shape)."""

    def __init__(
        self, origin: Run | Posterior, model: Model | None = None, notes: list[str] | None = None
    ) -> None:
        """From stored draws, the model and the run are rebuilt only when they are needed."""
        self._stored = origin if isinstance(origin, Posterior) else None
        if isinstance(origin, Run):
            self.run = origin
        else:
            notes = origin.provenance.record.get("notes")
        if model is not None:
            self.model = model
        self.notes = list(map(str, notes or ()))
        """What was assumed or changed on the way, in words."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self.stored(), vars(self).get("model"))

    @property
    def has_model(self) -> bool:
        """False for a fit that was shared without its data, whose `model` and `run` raise."""
        return self._stored is None or "shared" not in self._stored.provenance.record

    @cached_property
    def model(self) -> Model:
        from lacewing.model.model import Model

        if self._stored is None:
            return Model.of(self.run.program)
        if not self.has_model:
            raise ModelError(None, _WITHOUT_DATA, "Ask its author for the full fit.")
        with restoring.explaining_damage("the fit"):
            return Model.of(restoring.restore_program(self._stored))

    @cached_property
    def run(self) -> Run:
        """The compiled model, and the sampler's position at each draw."""
        assert self._stored is not None
        program = self.model.program
        with restoring.explaining_damage("the fit"):
            return restoring.restore_run(program, self._stored)

    @property
    def posterior(self) -> Posterior:
        """The stored draws, with their labels, the sampler's statistics and their provenance."""
        return self._stored or self.run.posterior()

    def stored(self) -> Posterior:
        """`posterior`, with all else that fit.nc holds."""
        whole = self._stored or restoring.with_workings(self.run)
        record = whole.provenance.record | {"notes": self.notes}
        return dataclasses.replace(
            whole, provenance=dataclasses.replace(whole.provenance, record=record)
        )

    def holding(self, names: Iterable[str]) -> Posterior:
        """`posterior`, with any of the variables behind these names that it lacks."""
        stored = self.posterior
        if not (absent := [v for v in stored.variables_behind(names) if v not in stored.variables]):
            return stored
        if not self.has_model:
            advice = did_you_mean(absent[0], stored.variables) or _WITHOUT_DATA
            raise ModelError(None, f"This fit was shared without {absent[0]}.", advice)
        outputs = [self.run.outputs.named(name) for name in absent]
        return dataclasses.replace(
            stored,
            variables=stored.variables | self.run.values(outputs),
            defined=stored.defined | {each.name: self.run.outputs.shown(each) for each in outputs},
            labels=stored.labels | {each.name: each.labels for each in outputs},
        )

    def quantities(self, names: Sequence[str] | None = None) -> Quantities:
        """The elements of any nodes, stored or not; by default those that are monitored."""
        return Quantities.named(self.holding(names or ()), names or self.keys())

    def __getitem__(self, name: str) -> Values:
        """Any node of the model, or `deviance`. One that was not monitored is computed now."""
        if self._is_title(name):
            found = self.quantities([name])
            return found.series(int(found.rows_of([name])[0]))
        if (stored := self._stored) is not None:
            if name in stored.variables and not (
                self.has_model and restoring.may_be_part(stored, name)
            ):
                return stored.variables[name]
            if not self.has_model:
                hint = did_you_mean(name, stored.variables)
                raise KeyError(f"{name} is not stored. {hint or _WITHOUT_DATA}")
        run = self.run
        try:
            output = run.outputs.named(name)
        except ModelError as error:
            raise KeyError(" ".join(str(error).split())) from None
        return run.values([output])[name]

    def _is_title(self, name: str) -> bool:
        """Whether it is an analysis's name for an element, and no stored variable's."""
        if self._stored is None and not self.run.program.titles:
            return False
        stored = self.posterior
        return name not in stored.variables and any(name in own for own in stored.titles.values())

    def __contains__(self, name: str) -> bool:
        if self._is_title(name) or (self._stored is not None and name in self._stored.variables):
            return True
        return self.has_model and name in self.model.program.translation.graph.variables

    def keys(self) -> list[str]:
        """The monitored variables."""
        if self._stored is not None:
            return list(self._stored.monitored)
        return [output.name for output in self.run.monitored]

    @property
    def seed(self) -> int:
        return self._stored.provenance.seed if self._stored else self.run.settings.seed

    @cached_property
    def verdict(self) -> Verdict:
        """Whether the run has converged and, if not, why. `verdict.explain()` says it in words."""
        if self._stored is None:
            return self.run.judge()
        origin = self._stored.provenance
        verdict = assess(self._stored, origin.settings.get("ess", 400))
        if verdict.converged and not origin.record.get("converged", True):
            return dataclasses.replace(verdict, converged=False, causes=(_FAILED_WHOLE,))
        return verdict

    @property
    def is_judged(self) -> bool:
        """Whether `verdict` is at hand, or has yet to be worked out."""
        return "verdict" in vars(self) or (self._stored is None and self.run.verdict is not None)

    @property
    def converged(self) -> bool:
        return bool(self._stored and self._stored.known_converged) or self.verdict.converged

    @property
    def divergences(self) -> int:
        return (self._stored or Posterior({}, stats=self.run.statistics)).divergences

    def summary(self) -> pd.DataFrame:
        """A row for each monitored quantity. It warns if the run has not converged."""
        if not self.converged:
            warnings.warn(self.verdict.explain(), ConvergenceWarning, stacklevel=2)
        return self.verdict.summary.to_frame()

    def to_arviz(self) -> xr.DataTree:
        return to_datatree(self.posterior, self.verdict if self.is_judged else None)

    def extend(
        self,
        *,
        draws: int | None = None,
        ess: float | None = None,
        progress: bool | Listener = True,
    ) -> Fit:
        """A new fit that begins with these draws, and has `draws` in each chain or meets `ess`."""
        from lacewing.model.jobs import extended, warned

        return warned(extended(self, draws, ess, progress))

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Write summary.csv, fit.nc and verdict.txt. A failure leaves earlier ones as they were."""
        with claimed(folder, overwrite) as path:
            try:
                self.write(path)
            except OSError as error:
                problem = f"the results could not be written: {error.strerror or error}."
                raise ModelError(str(path), problem) from None
        return path

    def write(self, claimed_folder: Path) -> None:
        text = "\n".join([self.verdict.explain(), *self.notes, ""])
        replaces_fit = (claimed_folder / FIT).exists()
        writers = {
            FIT: partial(write_fit, self.stored(), self.verdict),
            SUMMARY: self.verdict.summary.write_csv,
            "verdict.txt": lambda path: path.write_text(text, "utf-8", "replace"),
        }
        publish(claimed_folder, writers)  # type: ignore[arg-type]
        if replaces_fit:
            (claimed_folder / REPORT).unlink(missing_ok=True)  # it describes the earlier fit
        discard_all(claimed_folder)

    def report(self, path: str | os.PathLike[str] | None = None) -> Report:
        """The verdict, tables and plots. Given a path, they are written there as one HTML file."""
        from lacewing.report.fit_report import fit_report
        from lacewing.report.saving import write_report

        report = fit_report(self)
        if path is not None:
            write_report(report, Path(path))
        return report

    def _repr_html_(self) -> str:
        from lacewing.report.notebook import display_html

        return display_html(self)

    def __repr__(self) -> str:
        chains, draws = self.posterior.chains, self.posterior.draws
        return f"<Fit of {', '.join(self.keys())}: {chains} chains of {draws:,} draws>"
