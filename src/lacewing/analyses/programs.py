"""An analysis's model: a program that ships as a template, its data, and the fitting of it."""

import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from lacewing.analyses.options import Modelled, PathInput, Sampling
from lacewing.data.atomic import replacing
from lacewing.errors import ConvergenceWarning, ModelError, Source
from lacewing.model import Fit, Model
from lacewing.model.fit import open_fit
from lacewing.posterior.quantities import on_one_line
from lacewing.stan.embedding import is_stan

_SAMPLER_OPTIONS = ("chains", "draws", "ess", "target_accept", "seed")


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("lacewing.analyses", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(template: str, **values: Any) -> str:
    """A program, from its path below this package. Users' text belongs in labels, never here."""
    return _templates().get_template(template).render(values)


@dataclass(frozen=True)
class Specification:
    """`labels` gives, for a variable, the names along each axis, or None to number them.

    `titles` gives whole names for a variable's elements, or the user's name for a data column.
    """

    program: str
    data: Mapping[str, Any]
    monitor: Sequence[str] | None = None
    labels: Mapping[str, Sequence[Sequence[str] | None]] = field(default_factory=dict)
    inits: Sequence[Mapping[str, Any]] | None = None
    titles: Mapping[str, list[str]] = field(default_factory=dict)

    @property
    def file_name(self) -> str:
        return "model.stan" if is_stan(Source("", self.program)) else "model.bug"

    def model(self) -> Model:
        model = Model(Source(self.file_name, self.program), self.data, labels=self.labels)
        model.program.titles = {k: list(map(on_one_line, own)) for k, own in self.titles.items()}
        return model

    def show_if_asked(self, options: Modelled) -> None:
        """Ends the analysis here, under `--show-model`."""
        if options.get("show_model"):
            raise ModelShown(self)

    def fit(self, options: Sampling) -> Fit:
        """The analysis's main fit, which is the one that `--show-model` prints and `out` keeps."""
        self.show_if_asked(options)
        if options.get("resume"):
            return self._saved_in(options["out"])
        with judged_later():
            return _sample(
                self,
                _settings(options),
                progress=options.get("progress", True),
                out=options.get("out"),
                overwrite=True,  # the folder was checked before the analysis began
            )

    def _saved_in(self, folder: PathInput) -> Fit:
        fit = open_fit(folder)
        saved, data = fit.posterior.provenance, self.model().program.translation.data.arrays
        if saved.program != self.program or not all(
            np.array_equal(values, data.get(name, ()), equal_nan=True)
            for name, values in saved.data.items()
        ):
            problem = "the run here was of another model, or of other data."
            raise ModelError(str(folder), problem, "Repeat the options of the stopped command.")
        return fit

    def write_data(self, path: Path) -> None:
        def nested(values: Any) -> Any:
            numbers = np.asarray(values, float)
            is_whole = ((numbers == np.round(numbers)) & (abs(numbers) < 2**53)).all()
            return np.where(np.isnan(numbers), None, numbers.astype(int if is_whole else float))  # type: ignore[call-overload]

        content = {name: nested(values).tolist() for name, values in self.data.items()}
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(content), encoding="utf-8")


class ModelShown(Exception):
    def __init__(self, specification: Specification) -> None:
        self.specification = specification


def fit_all(specifications: Mapping[str, Specification], options: Sampling) -> dict[str, Fit]:
    """Fits beside the main one, on the executor. They belong in the result's `other_fits`."""
    from lacewing.model.executors import run_all

    jobs = [(each, _settings(options)) for each in specifications.values()]
    with judged_later():
        fits = run_all(_sample, jobs, options.get("executor"))
    return dict(zip(specifications, fits, strict=True))


def _settings(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in _SAMPLER_OPTIONS if name in options}


def _sample(specification: Specification, settings: dict[str, Any], **more: Any) -> Fit:
    own: dict[str, Any] = {"monitor": specification.monitor, "inits": specification.inits}
    return specification.model().sample(**{"progress": False, **own, **settings, **more})


@contextmanager
def judged_later() -> Iterator[None]:
    """The result reports on all of its fits at once."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield
