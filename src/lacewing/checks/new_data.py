"""A fitted program on new data, and which of its unknowns the fit has drawn.

What the fit learnt holds only if each number keeps its meaning: levels keep their codes, and a
covariate that was centred on its mean is centred on the same mean.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from lacewing.bugs.preparation import apply_setting, with_values
from lacewing.checks.other_data import retranslated, settled, verify_rows_are_apart
from lacewing.checks.terms import Terms, terms_of
from lacewing.data import Data, number_levels, read_data
from lacewing.data.variables import with_namesakes
from lacewing.distributions.graph import Variable
from lacewing.errors import ModelError, did_you_mean, element_name, listed
from lacewing.ir.ops import Values
from lacewing.ir.plates import written_by
from lacewing.model.model import DataSources
from lacewing.model.run import Run

_NAME = r"[A-Za-z][\w.]*"
_SUMMARY = re.compile(
    rf"(?<![\w.])(mean|sd|variance)\s*\(\s*({_NAME})\s*(\[\s*(1\s*:\s*{_NAME})?\s*\])?\s*\)"
)
_OF_COLUMN = re.compile(rf"(?<![\w.])(mean|sd)\s*\(\s*({_NAME})\s*\[\s*:?\s*,([^][]+)\]\s*\)")
_INDEX = re.compile(rf"(?<![\w.])index\s*\(\s*({_NAME})\s*\)")


class NewData:
    def __init__(self, run: Run, sources: DataSources, keep: Sequence[str]) -> None:
        self.run, self.program, self.keep = run, run.program, keep
        if run.program.titles:  # a column that happened to be called x would pass for its matrix X
            raise ModelError(
                None,
                "This fit's program reads a design matrix, not the columns of a table.",
                "Give the new rows to `lacewing regress --predict FILE`, or to `result.predict`.",
            )
        self.terms, self.old, new = terms_of(run.program), settled(run.program), read_data(sources)
        self.notes, self.filled = list(new.notes), list[str]()
        self.kept: dict[str, Variable] = {}  # effects of single rows, taken for the same units
        for name in keep:
            if name not in self.terms.graph.variables:
                advice = did_you_mean(name, self.terms.graph.variables)
                raise ModelError("keep", f"the model has no {name}.", advice)
        self._given = {**self.program.data.arrays, **self.program.data.text}
        self._words = set(re.findall(_NAME, " ".join(self.program.settings)))
        self._words |= self.program.translation.used
        new = self._with_namesakes(new)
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
            self._verify_values(new, name)
            before, after = known[name].shape, values[name].shape
            if before and len(before) != len(after):
                problem = f"{name} has {len(after)} dimensions in the new data"
                raise ModelError(None, f"{problem}, but {len(before)} in the fit's.")
            if before and before[0] != after[0]:
                self.resized[before[0]] = after[0]
        self.outcomes = self._outcome_names()
        self._lengths = {size for name in self.outcomes for size in self.old.arrays[name].shape}
        for name in (n for n in self.given if n in new.arrays and self._is_size(n)):
            if (rows := int(known[name])) in self._lengths and new.arrays[name].size == 1:
                self.resized.setdefault(rows, int(np.nan_to_num(new.arrays[name].item())))
        self.resized = {before: after for before, after in self.resized.items() if before != after}
        self.is_scenario = not self.resized
        is_longer = [
            np.array_equal(known[n].astype(str), values[n][: len(known[n])].astype(str))
            for n in self.given
            if known[n].ndim and len(known[n]) in self.resized
        ]
        self.is_extension = bool(is_longer) and all(is_longer)
        self.data = self._sized(self._derived(self._merged(new)))
        self.text = self._frozen(self.program.source.text)

    def _with_namesakes(self, data: Data) -> Data:
        known = {**self.old.arrays, **self._given}
        columns = [name for name in self._words if name in known and known[name].ndim]
        return with_namesakes(data, columns, taken=self.program.translation.used)

    def _verify_values(self, new: Data, name: str) -> None:
        is_level = any(name in _INDEX.findall(setting) for setting in self.program.settings)
        if is_level or name not in self.old.arrays:
            return
        if name in new.text:
            raise ModelError(None, new.why_text(name))
        if (wrong := np.isinf(new.arrays[name])).any() and not np.isinf(
            self.old.arrays[name]
        ).any():
            element = element_name(name, np.argwhere(wrong)[0].tolist())
            raise ModelError(new.origins[name], f"{element} is infinite.")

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

    def _is_size(self, name: str) -> bool:
        """A single number that ends a range, or stands between square brackets."""
        place = rf"(:|\[[^]]*)\s*(?<![\w.]){re.escape(name)}\b"
        value = self.old.arrays.get(name, np.empty(0))
        return (
            not value.ndim and value % 1 == 0 and bool(re.search(place, self.program.source.text))
        )

    def _is_stale(self, values: Values) -> bool:
        return any(size in self.resized for size in values.shape)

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
        spellings = kept(old.spellings, new.spellings)
        return Data(arrays, text, columns, origins, old.dialect, levels=levels, spellings=spellings)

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

        def of_column(call: re.Match[str]) -> str:
            if (values := self.old.arrays.get(call[2], np.empty(0))).ndim != 2:
                return call[0]
            figures = values.mean(axis=0) if call[1] == "mean" else values.std(axis=0, ddof=1)
            self.notes.append(f"The {call[1]}s of the columns of {call[2]} are the fitted data's.")
            terms = (f"({x!r}) * (({call[3]}) == {k})" for k, x in enumerate(figures.tolist(), 1))
            return f"({' + '.join(terms)})"

        return _OF_COLUMN.sub(of_column, _SUMMARY.sub(number, text))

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
        # A spreadsheet may have dropped an identifier's leading zeros.
        bare = Counter(label.lstrip("0") for label in fitted)
        padded = {label.lstrip("0"): label for label in fitted if bare[label.lstrip("0")] == 1}
        labels = [padded.get(each.lstrip("0"), each) if each.isdigit() else each for each in labels]
        number = {label: k for k, label in enumerate(dict.fromkeys([*fitted, *labels]), 1)}
        if unseen := list(number)[len(fitted) :]:
            self.notes.append(f"In {column}, the fit has not seen {listed(unseen, 6)}.")
        recoded = np.array([np.nan, *[number[label] for label in labels]])
        return np.asarray(recoded[np.nan_to_num(codes).astype(int)])

    def _sized(self, data: Data) -> Data:
        """Counts of rows follow the new columns, and counts of groups grow to hold new ones."""
        sizes: dict[str, Values] = {}
        for name, value in self.old.arrays.items():
            if name in self.given or not self._is_size(name):
                continue
            largest = [
                np.nanmax(data.arrays[n], initial=0)
                for n, column in self.old.arrays.items()
                if column.ndim and n in data.arrays and np.nanmax(column, initial=0) == value
                if re.search(rf"\[([^]]*,)?\s*{re.escape(n)}\b", self.program.source.text)
            ]
            sizes[name] = np.array(float(self.resized.get(int(value), np.max([value, *largest]))))
        used = self.program.translation.used
        data = self._with_namesakes(with_values(data, sizes, "the new data"))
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
        verify_rows_are_apart(self.run, self.data, self.text)
        observed = self.program.translation.graph.variables
        shapes = {
            name: tuple(self.resized.get(n, int(n)) for n in self.old.arrays[name].shape)
            for name in self.filled
        }
        gaps = {name: np.full(shape, np.nan) for name, shape in shapes.items() if name in observed}
        data = with_values(self.data, gaps, "the new data")
        if len(gaps) == len(shapes):
            yield retranslated(self.program, data, self.text)
            return
        found, errors = 0, []
        for attempt in range(5):
            stand_ins = {
                name: np.resize(_stand_in(self.old.arrays[name], attempt), shape)
                for name, shape in shapes.items()
                if name not in gaps
            }
            try:
                terms = retranslated(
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
            if self.is_scenario and drawn.any() and self._lengths.intersection(old.shape):
                self.kept[name] = variable
            sources[variable.elements[both]] = np.where(drawn, old.elements[both], -1)
        return sources


def _stand_in(values: Values, attempt: int) -> Values:
    """Rows that are likely to be valid whatever the covariates are: the least, then 0 and 1."""
    rows = np.unique(values, axis=0)
    options = [rows[0], rows[min(1, len(rows) - 1)], rows[0] * 0, rows[0] * 0 + 1, rows[-1]]
    return np.asarray(options[attempt])
