"""What the data can and cannot determine, from the rank of the map from parameters to counts."""

from dataclasses import dataclass

import numpy as np

from lacewing.analyses.prevalence import cells
from lacewing.analyses.prevalence.design import Design
from lacewing.analyses.prevalence.splits import populations_differ
from lacewing.errors import ModelError, listed
from lacewing.posterior.draws import Floats

_POINTS = 3
_ZERO = 1e-7  # central differences are good to about 1e-10
_INVOLVED = 1e-4
_WIDEST_INFORMATIVE = 0.9  # a 95% interval; a flat prior's is 0.95 wide
_NAMES_SHOWN = 12


@dataclass(frozen=True, eq=False)
class Identification:
    """The rows of `null` span the moves of the free parameters that change no probability."""

    design: Design
    null: Floats

    @property
    def freedom(self) -> int:
        return len(self.design.splits)

    @property
    def parameters(self) -> int:
        return len(self.design.free)

    @property
    def deficit(self) -> int:
        """The least number of informative priors needed."""
        return len(self.null)

    @property
    def rank(self) -> int:
        return self.parameters - self.deficit

    @property
    def undetermined(self) -> list[str]:
        involved = np.linalg.norm(self.null, axis=0) > _INVOLVED
        return [self.design.names[place] for place in self.design.free[involved]]

    @property
    def lacking(self) -> int:
        """How many more are needed: priors on quantities that move together count once."""
        intervals = [self.design.beliefs[place].interval for place in self.design.free]
        informed = self.null[:, [high - low < _WIDEST_INFORMATIVE for low, high in intervals]]
        covered = np.linalg.matrix_rank(informed, _INVOLVED) if informed.size else 0
        return self.deficit - int(covered)

    def sentence(self) -> str:
        counted = (
            f"The data have {_some(self.freedom, 'degree')} of freedom and the model has "
            f"{_some(self.parameters, 'unknown')}"
        )
        if not self.deficit:
            return f"{counted}. The design identifies them all, so no informative prior is needed."
        return f"{counted}, so the model is not identified (rank {self.rank}). {self.consequence()}"

    def consequence(self) -> str:
        names = self.undetermined
        if len(names) > _NAMES_SHOWN:
            names = [*names[:_NAMES_SHOWN], f"{len(names) - _NAMES_SHOWN} more"]
        given = self.deficit - self.lacking
        supplied = (
            "You gave enough, and the answer is only as good as they are."
            if not self.lacking
            else f"You gave {given or 'none'}, so the intervals depend on flat priors that nobody "
            "chose; state what is known with --prior or --priors."
        )
        return (
            f"The data alone cannot determine {listed(names)}: more people would not shrink "
            f"{'these intervals' if len(names) > 1 else 'its interval'} to zero. At least "
            f"{_some(self.deficit, 'informative prior')} {'are' if self.deficit > 1 else 'is'} "
            f"needed. {supplied}"
        )


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def identification_at(design: Design, point: Floats) -> Identification:
    if not len(design.free):
        return Identification(design, np.empty((0, 0)))
    jacobian = cells.jacobian(design, point)
    lengths = np.linalg.norm(jacobian, axis=0)
    scaled = jacobian / np.where(lengths > _ZERO, lengths, np.inf)
    _, sizes, directions = np.linalg.svd(np.linalg.qr(scaled, mode="r"))
    return Identification(design, directions[np.count_nonzero(sizes > _ZERO) :])


def _with_fixed(design: Design, point: Floats) -> Floats:
    whole = np.array([belief.mean for belief in design.beliefs], float)
    whole[design.free] = point[design.free]
    return whole


def typical_point(design: Design, random: np.random.Generator) -> Floats:
    point = random.uniform(0.1, 0.9, len(design.beliefs))
    _, sensitivity, specificity, diseased, healthy, _ = design.parts(point)
    for accuracy in (sensitivity, specificity):
        accuracy[:] = 0.55 + 0.4 * accuracy
    for share in (diseased, healthy):
        share *= 0.3 / max(len(share), 1)  # so that overlapping pairs leave no cell negative
    return _with_fixed(design, point)


def refuse_impossible(design: Design) -> None:
    patterns = design.patterns
    values = cells.values_at(design, typical_point(design, np.random.default_rng(0)))
    chances = np.add(*cells.joint(design, values, patterns.population, patterns.signs))
    if (impossible := (chances <= 0) & (patterns.count > 0)).any():
        row = int(impossible.argmax())
        names = [*design.tests, "the verified status"]
        results = ", ".join(
            f"{name} {'positive' if sign > 0 else 'negative'}"
            for name, sign in zip(names, patterns.signs[row], strict=True)
            if sign
        )
        raise ModelError(
            "--prior",
            f"the fixed values rule out results that were seen: {results}.",
            'Give a range, such as "0.99 to 1", in place of a value fixed at 0 or 1.',
        )


def identification_of(design: Design) -> Identification:
    """Before any fit: the highest rank at several random points."""
    random = np.random.default_rng(0)
    found = (identification_at(design, typical_point(design, random)) for _ in range(_POINTS))
    return min(found, key=lambda each: each.deficit)


def identification_at_fit(design: Design, draws: cells.Values) -> tuple[Identification, list[str]]:
    """At the estimates, made equal where the data cannot tell them apart; and which those are.

    Rank is lost only on exact equalities, which estimates never meet.
    """
    point = typical_point(design, np.random.default_rng(0))
    prevalence, sensitivity, specificity, *_ = parts = design.parts(point)
    for part, values in zip(parts[:3], draws, strict=False):
        part[:] = 0.02 + 0.96 * np.median(values, axis=0)  # inwards, to keep the differences exact
    point[:] = _with_fixed(design, point)
    reasons = []
    if len(prevalence) > 1 and not populations_differ(design.splits):
        prevalence[:] = prevalence.mean()
        reasons.append("the populations' prevalences cannot be told apart")
    low, high = np.quantile(draws.youden, [0.025, 0.975], axis=0)
    for j in np.flatnonzero((low < 0) & (high > 0)).tolist():
        if design.sensitivity[j].fixed is None and design.specificity[j].fixed not in (0, 1):
            sensitivity[j] = 1 - specificity[j]
            reasons.append(f"{design.tests[j]} cannot be told from a useless test")
    return identification_at(design, _with_fixed(design, point)), reasons
