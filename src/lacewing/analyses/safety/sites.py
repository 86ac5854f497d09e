"""Reference sites, and treated sites before and after, from the user's two tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lacewing.data import Table
from lacewing.errors import ModelError
from lacewing.posterior.draws import Floats

_MOST_CRASHES = 1e9


@dataclass(frozen=True)
class Period:
    """`predictors` is (site, predictor), with the traffic in logarithms."""

    years: Floats
    predictors: Floats
    crashes: Floats


@dataclass(frozen=True)
class Sites:
    origin: str
    traffic: list[str]
    features: list[str]
    labels: list[str]
    reference: Period
    before: Period
    after: Period

    @property
    def terms(self) -> list[str]:
        return [*(f"log {name}" for name in self.traffic), *self.features]

    def is_outside(self) -> Floats:
        """By (treated site, predictor): beyond the reference sites' range in either period."""
        both, known = (
            np.stack([self.before.predictors, self.after.predictors]),
            self.reference.predictors,
        )
        return np.asarray(((both < known.min(0)) | (both > known.max(0))).any(0))


def read_sites(
    reference: Table, treated: Table, traffic: Sequence[str], features: Sequence[str]
) -> Sites:
    usual = [name for name in ("major", "minor", "aadt", "traffic", "length") if name in reference]
    volumes = [reference.name(name) for name in traffic or usual]
    others = [reference.name(name) for name in features]
    if not volumes:
        advice = "Name the columns of daily traffic with --traffic."
        raise ModelError(reference.origin, "There is no column major, minor or aadt.", advice)
    if len(reference) < (fewest := 5 * (2 + len(volumes) + len(others))):
        problem = f"There are {len(reference)} reference sites, and this model needs {fewest}."
        raise ModelError(reference.origin, problem)
    labels = [str(k + 1) for k in range(len(treated))]
    if "site" in treated:
        labels, seen = treated.labels("site").tolist(), dict[str, int]()
        for row, label in enumerate(labels):
            if seen.setdefault(label, row) != row:
                raise treated.error(row, "site", f"site {label} is here twice.")
    known, before, after = (
        _period(table, suffix, volumes, others)
        for table, suffix in [(reference, ""), (treated, "_before"), (treated, "_after")]
    )
    if not known.crashes.any():
        raise ModelError(reference.origin, "The reference sites have no crashes.")
    # Without this the likelihood has no single peak: a coefficient can run off for free.
    informative = np.insert(known.predictors, 0, 1, axis=1)[known.crashes > 0]
    for k, name in enumerate([*volumes, *others], 2):
        if np.linalg.matrix_rank(informative[:, :k]) < k:
            raise ModelError(
                f"{reference.origin}, column {name}",
                "among sites with crashes, this is constant or follows from the other columns.",
                "Leave it out of --traffic and --features.",
            )
    return Sites(reference.origin, volumes, others, labels, known, before, after)


def _period(table: Table, suffix: str, traffic: list[str], features: list[str]) -> Period:
    def column(name: str) -> str:
        """What does not change between the periods may be given once."""
        has_own = any(name + each in table for each in ("_before", "_after"))
        return name if name in table and not has_own else name + suffix

    def positive(name: str) -> Floats:
        values = table.numbers(name, lower=0)
        if not values.all():
            raise table.error(int(values.argmin()), name, "it must be above 0.")
        return values

    columns = [np.log(positive(column(name))) for name in traffic] + [
        table.numbers(name) if table.is_numeric(name) else table.flags(name)
        for name in map(column, features)
    ]
    crashes = table.numbers(f"crashes{suffix}", lower=0, upper=_MOST_CRASHES, whole=True)
    return Period(positive(column("years")), np.transpose(columns), crashes)
