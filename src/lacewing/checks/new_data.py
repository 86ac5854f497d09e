"""A fitted program on new data, and which of its unknowns the fit has drawn.

What the fit learnt holds only if each number keeps its meaning: levels keep their codes, and a
covariate that was centred on its mean is centred on the same mean.
"""

from __future__ import annotations

import contextlib
import dataclasses
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from lacewing.bugs.preparation import apply_setting, with_values
from lacewing.checks.observed import Observations
from lacewing.checks.pointwise import added_up, by_item
from lacewing.checks.replay import Replay, kernel_of, prepared
from lacewing.checks.terms import Terms, log_density_of, terms_of
from lacewing.data import Data, number_levels, read_data
from lacewing.errors import ModelError, did_you_mean, listed
from lacewing.ir.ops import Values
from lacewing.ir.plates import written_by
from lacewing.model.model import DataSources
from lacewing.model.program import Program
from lacewing.model.run import Run

_NAME = r"[A-Za-z][\w.]*"
_SUMMARY = re.compile(
    rf"(?<![\w.])(mean|sd|variance)\s*\(\s*({_NAME})\s*(\[\s*(1\s*:\s*{_NAME})?\s*\])?\s*\)"
)
_INDEX = re.compile(rf"(?<![\w.])index\s*\(\s*({_NAME})\s*\)")


def _retranslated(program: Program, data: Data, text: str | None = None) -> Terms:
    """`data` already hold all that `--set` derives."""
    source = program.source if text is None else dataclasses.replace(program.source, text=text)
    dialect = program.translation.dialect or program.dialect
    return terms_of(Program(source, data, [], dialect, {}, program.seed, program.unrolled))  # type: ignore[arg-type]


def _settled(program: Program) -> Data:
    """The data that the program read: as given, with what `--set` and missing sizes added."""
    data = program.translation.data
    arrays = {n: v for n, v in data.arrays.items() if data.origins.get(n) != "the data block"}
    return dataclasses.replace(data, arrays=arrays, notes=[])


def _spelt_as(data: Data, names: Sequence[str]) -> Data:
    """A table's headings may be in any letter case. The last spelling among the names wins."""
    spellings = {name.casefold(): name for name in names if name not in data.origins}
    renamed = {c: spellings.get(c.casefold(), c) for c in data.columns if c not in names}
    parts: dict[str, Any] = {
        part: {renamed.get(name, name): value for name, value in getattr(data, part).items()}
        for part in ("arrays", "text", "origins", "levels")
    }
    return dataclasses.replace(data, columns={renamed.get(c, c) for c in data.columns}, **parts)


def without_outcomes(program: Program, outcomes: Sequence[str]) -> Terms:
    """So that a BUGS outcome which others depend on, as in a time series, is drawn jointly."""
    terms, data = terms_of(program), _settled(program)
    if terms.graph.declares_unknowns or any(draw.given is None for draw in terms.observed):
        return terms
    blank = {n: np.full_like(data.arrays[n], np.nan) for n in outcomes if n in data.arrays}
    with contextlib.suppress(ModelError):  # as where totals are worked out from the outcome
        return _retranslated(program, with_values(data, blank, "the data"))
    return terms


class NewData:
    def __init__(self, run: Run, sources: DataSources, keep: Sequence[str]) -> None:
        self.run, self.program, self.keep = run, run.program, keep
        self.terms, self.old, new = terms_of(run.program), _settled(run.program), read_data(sources)
        self.notes, self.filled = list(new.notes), list[str]()
        for name in keep:
            if name not in self.terms.graph.variables:
                advice = did_you_mean(name, self.terms.graph.variables)
                raise ModelError("keep", f"the model has no {name}.", advice)
        self._given = {**self.program.data.arrays, **self.program.data.text}
        self._words = set(re.findall(_NAME, " ".join(self.program.settings)))
        self._words |= self.program.translation.used
        self._words |= {n for n in self._given if n.casefold() in map(str.casefold, self._words)}
        new = _spelt_as(new, [*self.old.arrays, *self._given])
        values: dict[str, Values] = {**new.arrays, **new.text}
        known = {**self.old.arrays, **self._given}
        self.given = [name for name in values if name in known and name in self._words]
        if not self.given:
            wanted = [name for name in self._given if name in self._words]
            raise ModelError(
                None,
                f"The new data have none of the names that the model reads: {listed(wanted)}.",
                new.hint_on_case(wanted),
            )
        self.resized: dict[int, int] = {}  # the new length of what had each old one
        for name in self.given:
            before, after = known[name].shape, values[name].shape
            if before and len(before) != len(after):
                problem = f"{name} has {len(after)} dimensions in the new data"
                raise ModelError(None, f"{problem}, but {len(before)} in the fit's.")
            if before and before[0] != after[0]:
                self.resized[before[0]] = after[0]
        self.is_scenario = not self.resized
        is_longer = [
            np.array_equal(known[n].astype(str), values[n][: len(known[n])].astype(str))
            for n in self.given
            if known[n].ndim and len(known[n]) in self.resized
        ]
        self.is_extension = all(is_longer)
        self.outcomes = self._outcome_names()
        self.data = self._sized(self._derived(self._merged(new)))
        self.text = self._frozen(self.program.source.text)

    def _outcome_names(self) -> list[str]:
        """The data that are observed, or from which the program works out what is observed."""
        graph = self.program.translation.graph
        if graph.declares_unknowns:
            names = [name for name in self.terms.graph.variables if name not in graph.variables]
        else:
            cells = [int(d.target.body.payload.flat[0]) for d in graph.draws if d.given]
            names = [v.name for v in map(graph.variable_of, cells) if v]
        found = []
        for name in names:
            made = re.search(rf"\b{re.escape(name)}\b[^;=\n<]*(=|<-)(.*)", self.program.source.text)
            words = re.findall(_NAME, name) + (re.findall(_NAME, made[2]) if made else [])
            arrays = [w for w in words if w in self.old.arrays and self.old.arrays[w].ndim]
            found += arrays[:1]
        return list(dict.fromkeys(found))

    def _is_stale(self, values: Values) -> bool:
        return bool(values.ndim and len(values) in self.resized)

    def _merged(self, new: Data) -> Data:
        old = self.program.data

        def kept(mine: dict[str, Values], theirs: dict[str, Values]) -> dict[str, Values]:
            rest = {n: v for n, v in mine.items() if n not in self.given and not self._is_stale(v)}
            return rest | {n: v for n, v in theirs.items() if n in self.given}

        arrays = kept(old.arrays, new.arrays)
        arrays |= {
            n: a.reshape(())
            for n, a in arrays.items()
            if self.old.arrays.get(n, a).ndim == 0 and a.size == 1
        }
        levels = {n: v for n, v in old.levels.items() if n not in self.given} | new.levels
        origins = old.origins | {name: new.origins[name] for name in self.given}
        text, columns = kept(old.text, new.text), old.columns | new.columns
        return Data(arrays, text, columns, origins, old.dialect, levels=levels)

    def _frozen(self, text: str) -> str:
        """With the fitted data's means and sds in place of the calls that would give the new."""

        def number(call: re.Match[str]) -> str:
            values, now = self.old.arrays.get(call[2]), self.data.arrays.get(call[2])
            if values is None or np.isnan(values).any() or np.array_equal(values, now):  # type: ignore[arg-type]
                return call[0]
            figures = {"mean": values.mean(), "variance": values.var(ddof=1)}
            note = f"{call[1]}({call[2]}) keeps its value in the fitted data."
            self.notes += [note] * (note not in self.notes)
            return f"({float(figures.get(call[1], figures['variance'] ** 0.5))!r})"

        return _SUMMARY.sub(number, text)

    def _derived(self, data: Data) -> Data:
        """Single numbers stay as they were. Levels keep their codes, and new ones follow."""
        for setting in self.program.settings:
            name, _, expression = (part.strip() for part in setting.partition("="))
            self.data = data
            if name in self.given and name not in re.findall(_NAME, expression):
                continue
            if name in self.old.arrays and not self.old.arrays[name].ndim:
                data = with_values(data, {name: self.old.arrays[name]}, f"--set {name}")
                continue
            reads = [word for word in re.findall(_NAME, expression) if word in self._given]
            if any(word not in data.arrays and word not in data.text for word in reads):
                continue  # if the program needs it, it is missed later
            for column in _INDEX.findall(expression):
                data = with_values(data, {f"{column}.level": self._codes(data, column)}, "the data")
            expression = _INDEX.sub(r"\1.level", self._frozen(expression))
            data = apply_setting(data, f"{name}={expression}")
        return data

    def _codes(self, data: Data, column: str) -> Values:
        source = self.program.data if column in self._given else self.old
        fitted, (codes, labels) = number_levels(source, column)[1], number_levels(data, column)
        number = {label: k for k, label in enumerate(dict.fromkeys([*fitted, *labels]), 1)}
        if unseen := list(number)[len(fitted) :]:
            shown = listed(unseen[:5] + ["others"] * (len(unseen) > 5))
            self.notes.append(f"In {column}, the fit has not seen {shown}.")
        recoded = np.array([np.nan, *[number[label] for label in labels]])
        return np.asarray(recoded[np.nan_to_num(codes).astype(int)])

    def _sized(self, data: Data) -> Data:
        """Counts of rows follow the new columns, and counts of groups grow to hold new ones."""
        sizes: dict[str, Values] = {}
        for name, value in self.old.arrays.items():
            is_size = re.search(
                rf"(:|\[[^]]*)\s*(?<![\w.]){re.escape(name)}\b", self.program.source.text
            )
            if value.ndim or name in self.given or not is_size:
                continue
            largest = [
                np.nanmax(data.arrays[n], initial=0)
                for n, column in self.old.arrays.items()
                if column.ndim and n in data.arrays and np.nanmax(column, initial=0) == value
                if re.search(rf"\[([^]]*,)?\s*{re.escape(n)}\b", self.program.source.text)
            ]
            sizes[name] = np.array(float(self.resized.get(int(value), max([value, *largest]))))
        used = self.program.translation.used
        data = _spelt_as(with_values(data, sizes, "the new data"), list(used))
        lacking = [
            n for n, v in self.old.arrays.items() if n in used and n not in data.arrays and v.ndim
        ]
        self.filled = [name for name in lacking if name in self.outcomes]
        if needed := [name for name in lacking if name not in self.outcomes]:
            derived = {
                s.partition("=")[0].strip(): s.partition("=")[2] for s in self.program.settings
            }
            columns = [
                w for n in needed for w in re.findall(_NAME, derived.get(n, n)) if w in self._given
            ]
            raise ModelError(
                None,
                f"The new data lack {listed(list(dict.fromkeys(columns)) or needed)}.",
                "They have another number of rows than the fit's, so every column must be given.",
            )
        return data

    def versions(self) -> Iterator[Terms]:
        """Stan takes no missing data, so absent outcomes get stand-ins: two, which must agree."""
        self._verify_rows_are_apart()
        observed = self.program.translation.graph.variables
        shapes = {
            name: (self.resized[len(self.old.arrays[name])], *self.old.arrays[name].shape[1:])
            for name in self.filled
        }
        gaps = {name: np.full(shape, np.nan) for name, shape in shapes.items() if name in observed}
        data = with_values(self.data, gaps, "the new data")
        if len(gaps) == len(shapes):
            yield _retranslated(self.program, data, self.text)
            return
        found, errors = 0, []
        for attempt in range(5):
            stand_ins = {
                name: np.broadcast_to(_stand_in(self.old.arrays[name], attempt), shape).copy()
                for name, shape in shapes.items()
                if name not in gaps
            }
            try:
                terms = _retranslated(
                    self.program, with_values(data, stand_ins, "stand-ins"), self.text
                )
            except ModelError as error:
                errors.append(error)
                continue
            yield terms
            if (found := found + 1) == 2:
                return
        if not found:
            raise errors[0]

    def sources(self, terms: Terms) -> Values:
        """For each element of the new graph, the fit's element that it is, or -1."""
        fitted, sources = self.run.outputs.graph, np.full(terms.graph.memory.size, -1)
        is_sampled = written_by(self.terms.priors, self.terms.graph.memory.size)
        for name, variable in terms.graph.variables.items():
            if name not in fitted.variables or name in self.filled:
                continue
            old = fitted.variables[name]
            if len(old.shape) != len(variable.shape):
                continue
            pairs = list(zip(old.shape, variable.shape, strict=True))
            is_by_row = any(self.resized.get(before) == after for before, after in pairs)
            if is_by_row and not (self.is_extension or name in self.keep):
                continue
            both = tuple(slice(min(pair)) for pair in pairs)
            drawn = is_sampled[self.terms.graph.variables[name].elements[both]]
            sources[variable.elements[both]] = np.where(drawn, old.elements[both], -1)
        return sources

    def _verify_rows_are_apart(self) -> None:
        """Changes one row of the fitted data. If that changes every other row's likelihood, the
        program centres or scales by its data, in a way that new data would silently alter."""
        if self.terms.refusal or not self.terms.observed:
            return
        changed = [
            name
            for name, values in self.old.arrays.items()
            if values.ndim
            and len(values) > 2
            and not np.array_equal(values, self.data.arrays.get(name))  # type: ignore[arg-type]
        ]
        lengths = {len(self.old.arrays[name]) for name in changed}
        probe = {n: v.copy() for n, v in self.old.arrays.items() if v.ndim and len(v) in lengths}
        for length in lengths:
            own = [values for values in probe.values() if len(values) == length]
            unlike = sum((v != v[-1]).reshape(length, -1).any(axis=1).astype(int) for v in own)
            for values in own:
                values[-1] = values[np.argmax(unlike)]
        try:
            other = _retranslated(self.program, with_values(self.old, probe, "the data"), self.text)
            before, after = (self._terms_at_a_draw(each) for each in (self.terms, other))
        except ModelError:
            return
        if before.shape == after.shape and np.mean(~np.isclose(before, after, 1e-9, 1e-9)) > 0.9:
            raise ModelError(
                None,
                "Each row's likelihood depends on the other rows, as when the program centres or "
                "scales its covariates, so new data would change what the coefficients mean.",
                "Give the centres and scales as data (--set 'centre=mean(x)'), and fit again.",
            )

    def _terms_at_a_draw(self, terms: Terms) -> Values:
        fitted = self.run.outputs.graph.variables
        if any(
            n not in terms.graph.variables or terms.graph.variables[n].shape != v.shape
            for n, v in fitted.items()
        ):
            raise ModelError(None, "The changed row changes the unknowns.")
        seen = Observations.of(terms.verified())
        parts = [(d.plate, log_density_of(d), seen.number_of(d)) for d in terms.observed]
        steps, edges = by_item(parts, len(seen))
        kernel = kernel_of(terms.graph, prepared(terms.graph, steps), int(edges[-1]))
        inputs = Replay.by_name(self.run, terms.graph).values(kernel.elements, 0, 1)
        return added_up(kernel(inputs), edges)[0, 0]


def _stand_in(values: Values, attempt: int) -> Values:
    """Rows that are likely to be valid whatever the covariates are: the least, then 0 and 1."""
    rows = np.unique(values, axis=0)
    options = [rows[0], rows[min(1, len(rows) - 1)], rows[0] * 0, rows[0] * 0 + 1, rows[-1]]
    return np.asarray(options[attempt])
