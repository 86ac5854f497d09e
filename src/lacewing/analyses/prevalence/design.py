"""A study: its counts, its priors, and which of its tests depend on each other."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from lacewing.analyses.beta_statements import FLAT, Belief
from lacewing.analyses.beta_tables import StatedPrior, named_priors, read_priors
from lacewing.analyses.options import TableInput
from lacewing.analyses.prevalence.patterns import Patterns
from lacewing.analyses.prevalence.splits import Splits, splits_of
from lacewing.data.headings import folded
from lacewing.errors import ModelError, did_you_mean, listed
from lacewing.posterior.draws import Floats, Indices

Group = tuple[int, ...]
_MOST_JOINED_TESTS = 6  # every cell of their table is checked at each step
_GRID, _FEWEST_POOLED = 2_000, 5


@dataclass(frozen=True, eq=False)
class Design:
    """`pairs` have covariances; each of `groups` shares a random effect.

    A point has one number from 0 to 1 for each of `names`. A covariance is a share of its upper
    bound and a loading is its prior's quantile, so that every prior on a point is a beta.
    """

    patterns: Patterns
    prevalence: Sequence[Belief]
    sensitivity: Sequence[Belief]
    specificity: Sequence[Belief]
    pairs: Sequence[Group] = ()
    groups: Sequence[Group] = ()
    label_rule: bool = True

    @property
    def tests(self) -> list[str]:
        return self.patterns.tests

    @cached_property
    def splits(self) -> Splits:
        return splits_of(self.patterns)

    @cached_property
    def beliefs(self) -> list[Belief]:
        # A test that is always right in a class cannot vary with another there.
        covariances = [
            Belief(fixed=0) if any(accuracy[j].fixed in (0, 1) for j in pair) else FLAT
            for accuracy in (self.sensitivity, self.specificity)
            for pair in self.pairs
        ]
        loadings = [FLAT] * len(self.groups)
        return [*self.prevalence, *self.sensitivity, *self.specificity, *covariances, *loadings]

    @cached_property
    def labels(self) -> dict[str, list[str]]:
        """For each variable of a point, in order, the labels of its elements."""
        pairs, groups = [*map(self.joined, self.pairs)], [*map(self.joined, self.groups)]
        return {
            "prevalence": self.patterns.populations or [""],
            "sensitivity": self.tests,
            "specificity": self.tests,
            "covariance_diseased": pairs,
            "covariance_healthy": pairs,
            "loading": groups,
        }

    @cached_property
    def names(self) -> list[str]:
        return [
            f"{variable}[{label}]" if label else variable
            for variable, labels in self.labels.items()
            for label in labels
        ]

    @cached_property
    def free(self) -> Indices:
        return np.flatnonzero([belief.fixed is None for belief in self.beliefs])

    @cached_property
    def pooled(self) -> list[int]:
        """The populations whose logit prevalences share a normal prior.

        Many flat priors would together insist that the disease is common and the tests miss it.
        """
        unstated = [g for g, belief in enumerate(self.prevalence) if belief == FLAT]
        return unstated if len(unstated) >= _FEWEST_POOLED else []

    @property
    def can_mirror(self) -> bool:
        """Whether swapping diseased and healthy always gives another allowed point."""
        return len(self.free) == len(self.beliefs)

    @property
    def is_halved(self) -> bool:
        """Whether points at which the tests are worse than chance are ruled out or mirrored."""
        return self.label_rule or self.can_mirror

    @cached_property
    def blocks(self) -> list[Group]:
        """The sets of tests that are independent of each other, given the true status."""
        blocks = [{j} for j in range(len(self.tests))]
        for linked in map(set, [*self.pairs, *self.groups]):
            met = [block for block in blocks if block & linked]
            blocks = [block for block in blocks if block not in met] + [set().union(*met)]
        return sorted(tuple(sorted(block)) for block in blocks)

    def pairs_in(self, block: Group) -> list[int]:
        return [number for number, pair in enumerate(self.pairs) if pair[0] in block]

    def joined(self, tests: Sequence[int]) -> str:
        return " + ".join(self.tests[j] for j in tests)

    def parts(self, point: Floats) -> list[Floats]:
        """Views of each variable of `labels`, along the last axis."""
        ends = np.cumsum([len(labels) for labels in self.labels.values()])
        return np.split(point, ends[:-1], axis=-1)

    def of_tests(self, kept: Sequence[int]) -> "Design":
        def within(groups: Sequence[Group]) -> list[Group]:
            left = (tuple(kept.index(j) for j in group if j in kept) for group in groups)
            return [group for group in left if len(group) > 1]

        return replace(
            self,
            patterns=self.patterns.of_tests(kept),
            sensitivity=[self.sensitivity[j] for j in kept],
            specificity=[self.specificity[j] for j in kept],
            pairs=within(self.pairs),
            groups=within(self.groups),
        )

    def with_flat_priors(self) -> "Design":
        def flat(beliefs: Sequence[Belief]) -> list[Belief]:
            return [FLAT if belief.fixed is None else belief for belief in beliefs]

        return replace(
            self,
            prevalence=flat(self.prevalence),
            sensitivity=flat(self.sensitivity),
            specificity=flat(self.specificity),
        )

    @cached_property
    def mass_removed(self) -> float:
        """The prior probability that the label rule fails, by convolution on a grid."""
        accuracies = [*self.sensitivity, *self.specificity]
        unknown = [belief for belief in accuracies if belief.fixed is None]
        needed = len(self.tests) - sum(belief.fixed or 0 for belief in accuracies)
        masses, edges = np.ones(1), np.linspace(0, 1, _GRID + 1)
        for belief in unknown:
            masses = np.convolve(masses, np.diff(special.betainc(belief.a, belief.b, edges)))
        if not unknown:
            return float(needed >= 0)
        middles = np.arange(len(masses)) + len(unknown) / 2
        return float(masses @ np.clip(needed * _GRID - middles + 0.5, 0, 1))


def design_of(
    patterns: Patterns,
    priors: Sequence[Sequence[StatedPrior]],
    dependent: Sequence[str],
    dependence: str | None,
    label_rule: bool,
) -> Design:
    """Later lists of `priors` override earlier ones."""
    subjects = {
        "prevalence": patterns.populations or [""],
        "sensitivity": patterns.tests,
        "specificity": patterns.tests,
    }
    beliefs = {quantity: [FLAT] * len(names) for quantity, names in subjects.items()}
    for source in priors:
        seen: dict[tuple[str, int | None], str] = {}
        for prior in sorted(source, key=lambda prior: bool(prior.subject)):  # the general first
            place = _place_of(prior, subjects)
            if (earlier := seen.setdefault((prior.quantity, place), prior.where)) != prior.where:
                raise ModelError(prior.where, f"This already has a prior, from {earlier}.")
            for each in range(len(beliefs[prior.quantity])) if place is None else [place]:
                beliefs[prior.quantity][each] = prior.belief
    groups = _groups(patterns.tests, dependent, dependence)
    prevalence, sensitivity, specificity = beliefs.values()
    design = Design(patterns, prevalence, sensitivity, specificity, label_rule=label_rule)
    if dependence == "random-effect":
        members = [j for group in groups for j in group]
        if len(set(members)) < len(members):
            test = patterns.tests[max(members, key=members.count)]
            problem = f"{test} is in two groups, and a test can share only one random effect."
            raise ModelError("--dependent", problem, "Join the groups.")
        return replace(design, groups=groups)
    pairs = sorted({pair for group in groups for pair in itertools.combinations(group, 2)})
    design = replace(design, pairs=pairs)
    if (joined := max(map(len, design.blocks))) > _MOST_JOINED_TESTS:
        problem = f"covariances join {joined} tests, and the limit is {_MOST_JOINED_TESTS}."
        raise ModelError("--dependent", problem, "Use --dependence random-effect.")
    return design


def _place_of(prior: StatedPrior, subjects: dict[str, list[str]]) -> int | None:
    """Which test or population a prior is about, or None for all of them."""
    if prior.quantity not in subjects:
        advice = f"{did_you_mean(prior.quantity, subjects)} Give priors for {listed([*subjects])}."
        raise ModelError(prior.where, f'There is no quantity "{prior.quantity}".', advice.strip())
    names = subjects[prior.quantity]
    if (place := _find(prior.subject, names)) is not None:
        return place
    if _is_general(prior):
        return None
    if prior.quantity != "prevalence":
        raise _unknown(prior.where, "test", prior.subject, names)
    if names == [""]:
        problem = f'This is about the population "{prior.subject}", but there is only one.'
        raise ModelError(prior.where, problem, "Leave out its name, or add --population.")
    raise _unknown(prior.where, "population", prior.subject, names)


def _is_general(prior: StatedPrior) -> bool:
    return prior.subject.casefold() in ("", "all", "*", "-", "overall", prior.quantity)


def _find(wanted: str, names: Sequence[str]) -> int | None:
    if wanted in names:
        return names.index(wanted)
    matches = [place for place, name in enumerate(names) if folded(name) == folded(wanted)]
    return matches[0] if len(matches) == 1 else None


def _unknown(where: str, kind: str, wanted: str, names: Sequence[str]) -> ModelError:
    advice = f"{did_you_mean(wanted, names)} The {kind}s are {listed(names[:20])}."
    return ModelError(where, f'There is no {kind} "{wanted}".', advice.strip())


def _groups(tests: list[str], dependent: Sequence[str], dependence: str | None) -> list[Group]:
    if dependence and not dependent:
        if len(tests) < 2:
            raise ModelError("--dependence", "this needs two tests or more.")
        return [tuple(range(len(tests)))]
    groups = []
    for text in dependent:
        members = set()
        for name in filter(None, map(str.strip, text.split(","))):
            if (place := _find(name, tests)) is None:
                raise _unknown("--dependent", "test", name, tests)
            members.add(place)
        if len(members) < 2:
            advice = "Separate them with commas, as in --dependent stool,serology."
            raise ModelError("--dependent", f'"{text}" does not name two tests or more.', advice)
        groups.append(tuple(sorted(members)))
    return list(dict.fromkeys(groups))


def stated_priors(
    file: TableInput | None, typed: Mapping[str, str], columns: Sequence[str], tests: Sequence[str]
) -> list[list[StatedPrior]]:
    """Those of the file, and then those of `--prior`, as `design_of` takes them."""
    filed = [] if file is None else read_priors(file)
    named = named_priors(f"{name}={said}" for name, said in typed.items())
    return [_without_unused(filed, columns, tests), named]


def _without_unused(
    priors: Sequence[StatedPrior], columns: Sequence[str], tests: Sequence[str]
) -> list[StatedPrior]:
    """One priors file serves any choice of tests.

    A name that is no column is kept, to be refused, while it could be a slip for a test's own.
    """
    kept = [
        p
        for p in priors
        if p.quantity == "prevalence" or _is_general(p) or _find(p.subject, tests) is not None
    ]
    stated = {(prior.quantity, _find(prior.subject, tests)) for prior in kept}
    return [
        prior
        for prior in priors
        if prior in kept
        or (
            _find(prior.subject, columns) is None
            and any((prior.quantity, j) not in stated for j in range(len(tests)))
        )
    ]
