"""Refuses designs whose data cannot tell the diseased from the healthy."""

from collections.abc import Mapping

import numpy as np

from lacewing.analyses.beta_statements import Belief
from lacewing.analyses.roc.people import People, mid_ranks
from lacewing.errors import ModelError

_FEWEST_KNOWN = 2
_ANCHORING = 10  # verified people in each class, which settle which class is which
_MOST_UNCOVERED = 1 / 3
_CLEAR_SCORE = 3.5


def is_anchored(people: People) -> bool:
    return people.is_known or min(people.verified) >= _ANCHORING


def check_classes(people: People, is_panel: bool) -> None:
    if not (people.is_known or is_panel or people.verified[0]) and people.verified[1] >= _ANCHORING:
        ranks = mid_ranks(np.nansum(people.scores, axis=1))
        if ranks[people.status == 1].min() < 0.5:
            raise ModelError(
                "--status",
                "nobody is verified as healthy, not even among those who test low.",
                "If an empty cell means healthy, fill it in. For known cases, add --panel.",
            )
    for marker in people.markers if people.is_known else ():
        measured = people.status[~np.isnan(marker.values)]
        for status, name in enumerate(("healthy", "diseased")):
            if (count := (measured == status).sum()) < _FEWEST_KNOWN:
                raise ModelError(
                    f"{people.table.origin}, column {marker.name}",
                    f"it is measured in {count} of the {name}, too few to show its accuracy.",
                    "Both classes are needed. Check --status and --positive.",
                )


def check_directions(people: People) -> None:
    """Without verified people each marker is made to rise with disease, so all must agree."""
    if is_anchored(people):
        return
    known = people.status - people.verified[1] / max(sum(people.verified), 1)
    scores = np.nan_to_num(np.column_stack([people.scores, known * bool(min(people.verified))]))
    products = (scores * (scores.sum(axis=1, keepdims=True) - scores))[:, : len(people.markers)]
    agreement = products.sum(axis=0) / np.sqrt(np.square(products).sum(axis=0) + 1e-12)
    if agreement.min() < -_CLEAR_SCORE:
        name = people.markers[int(agreement.argmin())].name
        raise ModelError(
            f"{people.table.origin}, column {name}",
            "this marker points the opposite way to the other evidence of disease.",
            "Name under --lower just those markers whose low values point to disease.",
        )


def check_nonparametric(people: People, beliefs: Mapping[str, Belief], is_panel: bool) -> None:
    """With no shape assumed, three independent tests determine two classes (Kruskal 1977).

    Two tests leave two directions free, whatever their numbers of bins, and one leaves all.
    """
    together = int((~np.isnan(people.scores)).sum(axis=1).max())
    informative = sum(not belief.is_flat for belief in beliefs.values())
    if people.is_known or together >= 3 or (together == 2 and informative >= 2):
        return
    if min(people.verified) < _FEWEST_KNOWN:
        tests = "one test" if together == 1 else "two tests"
        raise ModelError(
            "--method nonparametric",
            f"with {tests} and no shape assumed, the classes are not identified: no amount of "
            "such data can tell the diseased from the healthy.",
            "Verify some people of each class (--status); or use three tests that err "
            "independently; or add a binary test, with priors for its sensitivity and specificity.",
        )
    for marker in people.markers if together == 1 and not is_panel else ():
        values = marker.ordinal[~np.isnan(marker.values)]
        verified = marker.ordinal[~np.isnan(marker.values) & ~np.isnan(people.status)]
        is_covered = (verified.min(initial=np.inf) <= values) & (
            values <= verified.max(initial=-np.inf)
        )
        if (share := 1 - is_covered.mean()) > _MOST_UNCOVERED:
            raise ModelError(
                "--method nonparametric",
                f"{share:.0%} of the values of {marker.name} lie outside the range in which anyone "
                "was verified, so the share diseased there is not identified.",
                "Verify people across the whole range, add tests, or use --method parametric.",
            )


def rests_on_shape(people: People, is_correlated: bool) -> bool:
    """Whether only the assumption of normal classes tells them apart."""
    tests = len(people.markers) + len(people.tests)
    return min(people.verified) < _FEWEST_KNOWN and (is_correlated or tests < 3)
