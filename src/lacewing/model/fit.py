"""The result of a run."""

from __future__ import annotations

import os
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from lacewing.data.atomic import replacing
from lacewing.errors import ConvergenceWarning, ModelError
from lacewing.ir.ops import Values
from lacewing.model.run import Run
from lacewing.posterior import Posterior, Verdict, to_datatree, write_fit

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from lacewing.model.model import Model
    from lacewing.report.document import Report

RESULT_FILES = ("summary.csv", "fit.nc")


def prepare_folder(
    folder: str | os.PathLike[str], overwrite: bool, files: tuple[str, ...] = RESULT_FILES
) -> Path:
    """A folder that exists, can be written to and, unless `overwrite`, holds no earlier result."""
    path = Path(folder)
    try:
        if not overwrite and any((path / name).exists() for name in files):
            raise ModelError(
                str(path),
                "this folder already holds a result.",
                "Choose another, or replace it with --overwrite (in Python, overwrite=True).",
            )
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise ModelError(str(path), f"results cannot be written here: {error.strerror}.") from None
    return path


class Fit:
    """Draws from a posterior. `fit["name"]` is an array of shape (chain, draw, *shape)."""

    def __init__(self, model: Model, run: Run, notes: list[str]) -> None:
        self.model, self.run = model, run
        self.notes = [*notes, *run.notes]
        """What was assumed or changed on the way, in words."""

    def __getitem__(self, name: str) -> Values:
        """Any node of the model, or `deviance`. One that was not monitored is computed now."""
        try:
            output = self.run.outputs.named(name)
        except ModelError as error:
            raise KeyError(" ".join(str(error).split())) from None
        return self.run.values([output])[name]

    def __contains__(self, name: str) -> bool:
        return name in self.run.outputs.graph.variables

    def keys(self) -> list[str]:
        """The monitored variables."""
        return [output.name for output in self.run.monitored]

    @property
    def posterior(self) -> Posterior:
        """The stored draws, with their labels, the sampler's statistics and their provenance."""
        return self.run.posterior()

    @property
    def has_model(self) -> bool:
        """False for a fit that was shared without its data, whose `model` and `run` raise."""
        return True

    @property
    def seed(self) -> int:
        return self.run.settings.seed

    @property
    def verdict(self) -> Verdict:
        """Whether the run has converged and, if not, why. `verdict.explain()` says it in words."""
        return self.run.judge()

    @property
    def converged(self) -> bool:
        return self.verdict.converged

    @property
    def divergences(self) -> int:
        return int(self.run.statistics["diverging"].sum())

    def summary(self) -> pd.DataFrame:
        """A row for each monitored quantity. It warns if the run has not converged."""
        if not self.converged:
            warnings.warn(self.verdict.explain(), ConvergenceWarning, stacklevel=2)
        return self.verdict.summary.to_frame()

    def to_arviz(self) -> xr.DataTree:
        return to_datatree(self.run.posterior(), self.run.verdict)

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Write summary.csv, fit.nc and verdict.txt."""
        path = prepare_folder(folder, overwrite)
        try:
            write_fit(self.run.posterior(), self.verdict, path / "fit.nc")
            self.verdict.summary.write_csv(path / "summary.csv")
            text = "\n".join([self.verdict.explain(), *self.notes, ""])
            (path / "verdict.txt").write_text(text, encoding="utf-8")
        except OSError as error:
            raise ModelError(str(path), f"the results could not be written: {error}.") from None
        return path

    def report(self, path: str | os.PathLike[str] | None = None) -> Report:
        """The verdict, tables and plots. Given a path, they are written there as one HTML file."""
        from lacewing.report.fit_report import fit_report

        report = fit_report(self)
        if path is not None:
            page = report.html()
            try:
                with replacing(path) as scratch:
                    scratch.write_text(page, encoding="utf-8")
            except OSError as error:
                problem = f"the report could not be written: {error.strerror}."
                raise ModelError(os.fspath(path), problem) from None
        return report

    def _repr_html_(self) -> str:
        from lacewing.report.notebook import display_html

        return display_html(self)

    def __repr__(self) -> str:
        chains, draws = self.run.positions.shape[:2]
        return f"<Fit of {', '.join(self.keys())}: {chains} chains of {draws:,} draws>"
