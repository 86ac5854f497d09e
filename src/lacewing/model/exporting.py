"""Writes a fit for other programs, or for other people."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from lacewing.data.writing import write_table
from lacewing.errors import ModelError, listed
from lacewing.model.fit import Fit, HasFit, fit_of, open_fit
from lacewing.model.folders import FIT, RESULT_FILES, claimed, prepare_folder, publish
from lacewing.model.settings import names_from
from lacewing.posterior import Posterior, Provenance
from lacewing.posterior.quantities import Quantities

Format = Literal["csv", "coda", "shareable"]
FORMATS: tuple[Format, ...] = get_args(Format)

_FILES = {"csv": ("draws.csv",), "coda": ("CODAindex.txt",)}
_SHARED_STATISTICS = ("diverging", "tree_depth", "n_steps", "step_size")
_Writers = dict[str, Callable[[Path], object]]


def export(
    fit: Fit | HasFit | str | os.PathLike[str],
    out: str | os.PathLike[str],
    format: Format = "csv",
    *,
    monitor: str | Sequence[str] | None = None,
    keep: str | Sequence[str] | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a fit's draws into a folder.

    Args:
        fit: A fit or an analysis's result, or its folder or fit.nc.
        out: The folder; `overwrite` lets it hold an earlier export.
        format: "csv" for draws.csv, "coda" for an index and a file for each chain, or
            "shareable" for a fit without the data or anything that would reveal them.
        monitor: The variables to write, stored or not. By default, the monitored ones.
        keep: Variables that a shareable fit keeps as they are, with their labels, although they
            may reveal data.
    """
    if format not in FORMATS:
        raise ModelError("--format", f"this must be one of {', '.join(FORMATS)}, not {format!r}.")
    if keep and format != "shareable":
        raise ModelError("--keep", "this is for --format shareable.", "Use --monitor instead.")
    fit = open_fit(fit) if isinstance(fit, str | os.PathLike) else fit_of(fit)
    names = names_from(monitor) or fit.keys()
    if format == "shareable":
        shared = shareable(fit, names, names_from(keep))
        _require_empty(Path(out), overwrite)
        return shared.save(out, overwrite)
    quantities = fit.quantities(names)
    writers = _csv(quantities) if format == "csv" else _coda(quantities, fit.posterior.thin)
    with claimed(out, overwrite=True) as folder:
        prepare_folder(folder, overwrite, _FILES[format])
        try:
            publish(folder, writers)
            for path in folder.glob("CODAchain*.txt") if format == "coda" else ():
                if path.name not in writers:  # of an earlier export with more chains
                    path.unlink()
        except OSError as error:
            problem = f"the draws could not be written: {error.strerror or error}."
            raise ModelError(str(folder), problem) from None
    return folder


def _csv(quantities: Quantities) -> _Writers:
    chain, draw = np.indices((quantities.chains, quantities.length), np.float64) + 1
    columns = {"chain": chain.ravel(), "draw": draw.ravel()}
    for row, name in enumerate(quantities.names):
        while name in columns:
            name += "_"
        columns[name] = quantities.series(row).reshape(-1)
    return {"draws.csv": partial(write_table, columns)}


def _coda(quantities: Quantities, thin: int) -> _Writers:
    length = quantities.length
    template = "".join(f"{thin * (draw + 1)} %r\n" for draw in range(length))

    def lines(chain: int) -> Iterable[str]:
        for row in range(len(quantities)):
            text = template % tuple(quantities.series(row)[chain].tolist())
            yield text.replace("nan", "NA").replace("inf", "Inf")

    index = [
        f"{_quoted(name)} {row * length + 1} {(row + 1) * length}\n"
        for row, name in enumerate(quantities.names)
    ]
    return {
        f"CODAchain{chain + 1}.txt": partial(_write_lines, lines(chain))
        for chain in range(quantities.chains)
    } | {"CODAindex.txt": partial(_write_lines, index)}


def _quoted(name: str) -> str:
    """As R's read.table takes it, which has no way to escape a backslash."""
    if not any(character.isspace() or character in "\"'#\\" for character in name):
        return name
    return '"' + name.replace("\\", "/").replace('"', '\\"') + '"'


def _write_lines(lines: Iterable[str], path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.writelines(lines)


def _require_empty(folder: Path, overwrite: bool) -> None:
    """Whatever else is there would be shared too, and a full fit must never give way to a part."""
    own = {*RESULT_FILES, "verdict.txt", "report.html"}
    others = sorted(path.name for path in folder.glob("[!.]*") if path.name not in own)
    if overwrite and (folder / FIT).exists() and open_fit(folder).has_model:
        others.insert(0, "a full fit")
    if others:
        raise ModelError(
            str(folder),
            f"this folder holds {listed(others[:3])}, and a shareable fit needs one of its own.",
            "Choose another.",
        )


def shareable(fit: Fit, names: list[str], keep: list[str]) -> Fit:
    """Built from what is known to be safe, so that nothing new in a fit can leak by default."""
    from lacewing.model.disclosure import revealing
    from lacewing.model.redaction import TypedValues

    run, whole = fit.run, fit.holding([*names, *keep])
    for name in [*names, *keep]:
        if name not in whole.variables:  # its neighbours would be shared unasked
            advice = f"Name all of {listed(whole.variables_behind([name]))}."
            raise ModelError(
                None, f"Only whole variables are shared, and {name} is not one.", advice
            )
    withheld = revealing(run) - set(keep)
    monitored = [name for name in dict.fromkeys([*names, *keep]) if name not in withheld]
    if not monitored:
        raise ModelError(
            None,
            f"Nothing is left to share: {listed(names[:5])} would reveal the data.",
            "Name other variables with --monitor, or share these knowingly with --keep.",
        )
    outputs = {output.name: output for output in run.stored}
    shared = Posterior({}, monitored=monitored, thin=whole.thin)
    for name in monitored:
        output = outputs.get(name) or run.outputs.named(name)
        defined = whole.defined_elements(name)
        is_part = output.shape != run.outputs.named(name).shape  # and so labelled by its indices
        if name not in keep:
            defined = defined & run.outputs.varying[output.elements]
        shared.variables[name] = np.where(defined, whole.variables[name], np.nan)
        shared.defined[name], shared.sampled[name] = defined, whole.sampled_elements(name)
        shared.labels[name] = whole.axis_labels(name) if name in keep or is_part else []
    shared.titles = {name: own for name, own in whole.titles.items() if name in keep}
    # The log density is a known function of the draws and the data, so it can be solved for them.
    shared.stats = {name: whole.stats[name] for name in _SHARED_STATISTICS if name in whole.stats}
    notes = ["This fit was shared without its data, its labels or its log density."]
    if left_out := [name for name in names if name in withheld]:
        notes.append(f"Left out, because they could reveal the data: {', '.join(left_out)}.")
    origin = fit.posterior.provenance
    shared.provenance = Provenance(
        TypedValues(origin.language).redacted(run.program.source),
        origin.language,
        origin.dialect,
        seed=origin.seed,
        settings=origin.settings,
        version=origin.version,
        record={"shared": True, "converged": fit.converged, "notes": notes},
    )
    return Fit(shared)
