"""What an analysis gives back, and the folder that keeps it."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from lacewing.analyses.programs import Specification
from lacewing.data.atomic import replacing
from lacewing.data.writing import write_results
from lacewing.errors import ModelError
from lacewing.model import Fit
from lacewing.model.folders import (
    FIT,
    REPORT,
    RESULT_FILES,
    SUMMARY,
    checkpoints,
    prepare_folder,
)

if TYPE_CHECKING:
    import pandas as pd

    from lacewing.report.document import Report, Section

EARLIER_RESULT = (*RESULT_FILES, REPORT)
_DATA, _WRITTEN = "data.json", ".lacewing-files"
_MOST_PRINTED_ROWS = 40

_Writers = dict[str, Callable[[Path], object]]


def folder_of_fit(folder: Path, is_private: bool) -> Path:
    """Private data go beside the folder of results, so that all of that can be handed over."""
    if not is_private:
        return folder
    if any(os.path.lexists(folder / name) for name in (FIT, _DATA)) or checkpoints(folder):
        problem = f"this folder holds an earlier {FIT} or {_DATA}, so it could not be shared."
        raise ModelError(str(folder), problem, "Choose another.")
    named = folder.resolve() if folder.name in ("", "..") else folder
    return named.parent / f"{named.name}-private"


@dataclass(eq=False, repr=False)
class Result:
    """`result["areas"]` is the table that is saved as areas.csv.

    Attributes:
        title: Of the report.
        findings: The answer in plain words, a sentence or two each.
        tables: By the stem of their file. The first is the one that the command prints. One called
            "summary" takes the place of the fit's own.
        sections: Makes the body of the report, if one is wanted.
        fit: The main fit.
        specification: Its program and data, which are saved for `lacewing run`.
        other_fits: By a description. They too must converge.
        files: By name, a function that writes each further file to a path.
        notes: What was assumed or changed on the way.
        doubts: Reasons, other than convergence, not to trust the answer.
        cautioned: Whether the findings say that the model does not suit the data.
        command: Repeats the analysis.
        is_private: Whether the fit and its data are saved apart, in FOLDER-private.
    """

    title: str
    findings: list[str]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    sections: Callable[[], list[Section]] = list
    _: KW_ONLY
    fit: Fit | None = None
    specification: Specification | None = None
    other_fits: Mapping[str, Fit] = field(default_factory=dict)
    files: _Writers = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    cautioned: bool = False
    command: str = ""
    inputs: list[Path] = field(default_factory=list)
    is_model_only: bool = False
    is_private: bool = False

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.summary() if name == "summary" else self.tables[name]

    def summary(self) -> pd.DataFrame:
        """The table of summary.csv, indexed by name."""
        if "summary" in self.tables or self.fit is None:
            return self.tables["summary"].set_index("name", drop=False).rename_axis(None)
        return self.fit.verdict.summary.to_frame()

    def all_doubts(self) -> list[str]:
        fits = [("", self.fit), *((f"{name}: ", fit) for name, fit in self.other_fits.items())]
        failed = [name + fit.verdict.explain() for name, fit in fits if fit and not fit.converged]
        return [*failed, *self.doubts]

    @property
    def trusted(self) -> bool:
        return not self.all_doubts()

    def report(self) -> Report:
        from lacewing.report.document import Code, Report, Section
        from lacewing.report.fit_report import sampling_sections

        sections = self.sections()
        if self.notes:
            sections.append(Section("Notes", list(self.notes)))
        if self.fit is not None:
            sections += sampling_sections(self.fit)
        sections.append(Section("To repeat this analysis", [Code(self.command)]))
        verdict = [*self.all_doubts(), *self.findings]
        return Report(self.title, verdict, self.trusted, sections, cautioned=self.cautioned)

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Write the tables, the fit, its program and report.html."""
        kept = folder_of_fit(Path(folder), self.is_private)
        path = prepare_folder(folder, overwrite, EARLIER_RESULT)
        if self.fit is not None:
            self.fit.save(kept, overwrite)
        self.write(path, overwrite)
        return path

    def write(self, folder: Path, overwrite: bool) -> None:
        """Everything but the fit, which is there already. The report is last, being the slowest."""
        writers: _Writers = {}
        if (specification := self.specification) is not None:
            writers[specification.file_name] = partial(_write_text, lambda: specification.program)
            writers[_DATA] = specification.write_data
        if self.is_private:
            kept = prepare_folder(folder_of_fit(folder, True), overwrite, ())
            self._write_all(kept, writers, overwrite)
            writers.pop(_DATA, None)
            if self.fit is not None:
                writers[SUMMARY] = self.fit.verdict.summary.write_csv
        writers |= {
            f"{stem}.csv": partial(write_results, each) for stem, each in self.tables.items()
        }
        writers |= self.files
        if not self.is_model_only:
            writers[REPORT] = partial(_write_text, lambda: self.report().html())
        self._write_all(folder, writers, overwrite)

    def _write_all(self, folder: Path, writers: _Writers, overwrite: bool) -> None:
        paths = [self._free_path(folder / n, overwrite or n in EARLIER_RESULT) for n in writers]
        steps = list(zip(paths, writers.values(), strict=True))
        if not self.is_model_only:
            steps.insert(0, (folder / _WRITTEN, partial(self._supersede, paths, overwrite)))
        for path, write in steps:
            try:
                write(path)
            except OSError as error:
                problem = f"this could not be written: {error.strerror or error}."
                raise ModelError(str(path), problem) from None

    def _supersede(self, paths: list[Path], overwrite: bool, record: Path) -> None:
        """An earlier result's other files would pass for part of this one, so they are removed."""
        if overwrite and record.is_file():
            earlier = set(record.read_text("utf-8", "replace").splitlines()) - {*RESULT_FILES}
            for path in record.parent.iterdir():
                if path.name in earlier and path.resolve() not in self.inputs:
                    path.unlink()
        _write_text(lambda: "".join(f"{path.name}\n" for path in paths), record)

    def _free_path(self, wanted: Path, overwrite: bool) -> Path:
        """A user's own file of the same name is left alone, and an input always is."""
        numbered = (wanted.with_stem(f"{wanted.stem}-{k}") for k in itertools.count(2))
        path = next(
            path
            for path in itertools.chain([wanted], numbered)
            if not path.exists() or (overwrite and path.resolve() not in self.inputs)
        )
        if path != wanted:
            self.notes.append(f"{wanted.name} was there already, so the result is {path.name}.")
        return path

    def _repr_html_(self) -> str | None:
        return None if self.is_model_only else self.report().fragment()

    def __repr__(self) -> str:
        parts = [*self.all_doubts(), *self.findings]
        return "\n\n".join(filter(None, [self.table_text(), "\n".join(parts)])) or self.title

    def table_text(self) -> str:
        name = next(iter(self.tables), None)
        if name is None:
            return self.fit.verdict.summary.to_text() if self.fit else ""
        return self.tables[name].to_string(
            index=False, max_rows=_MOST_PRINTED_ROWS, na_rep="", float_format="{:.4g}".format
        )


def _write_text(text: Callable[[], str], path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text(), encoding="utf-8", errors="replace")
