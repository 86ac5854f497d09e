"""The result of a run."""

from __future__ import annotations

import os
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from lacewing.errors import ConvergenceWarning, ModelError
from lacewing.ir.ops import Values
from lacewing.model.run import Run
from lacewing.posterior import Verdict, to_datatree, write_fit

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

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

    def __init__(self, run: Run, notes: list[str]) -> None:
        self._run = run
        self.notes = [*notes, *run.notes]
        """What was assumed or changed on the way, in words."""

    def __getitem__(self, name: str) -> Values:
        """Any node of the model, or `deviance`. One that was not monitored is computed now."""
        try:
            output = self._run.outputs.named(name)
        except ModelError as error:
            raise KeyError(" ".join(str(error).split())) from None
        return self._run.values([output])[name]

    def __contains__(self, name: str) -> bool:
        return name in self._run.outputs.graph.variables

    def keys(self) -> list[str]:
        """The monitored variables."""
        return [output.name for output in self._run.monitored]

    @property
    def seed(self) -> int:
        return self._run.settings.seed

    @property
    def verdict(self) -> Verdict:
        """Whether the run has converged and, if not, why. `verdict.explain()` says it in words."""
        return self._run.judge()

    @property
    def converged(self) -> bool:
        return self.verdict.converged

    @property
    def divergences(self) -> int:
        return int(self._run.statistics["diverging"].sum())

    def summary(self) -> pd.DataFrame:
        """A row for each monitored quantity. It warns if the run has not converged."""
        if not self.converged:
            warnings.warn(self.verdict.explain(), ConvergenceWarning, stacklevel=2)
        return self.verdict.summary.to_frame()

    def to_arviz(self) -> xr.DataTree:
        return to_datatree(self._run.posterior(), self._run.verdict)

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Write summary.csv, fit.nc and verdict.txt."""
        path = prepare_folder(folder, overwrite)
        try:
            write_fit(self._run.posterior(), self.verdict, path / "fit.nc")
            self.verdict.summary.write_csv(path / "summary.csv")
            text = "\n".join([self.verdict.explain(), *self.notes, ""])
            (path / "verdict.txt").write_text(text, encoding="utf-8")
        except OSError as error:
            raise ModelError(str(path), f"the results could not be written: {error}.") from None
        return path

    def __repr__(self) -> str:
        chains, draws = self._run.positions.shape[:2]
        return f"<Fit of {', '.join(self.keys())}: {chains} chains of {draws:,} draws>"
