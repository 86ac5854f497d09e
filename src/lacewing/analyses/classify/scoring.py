"""How each classifier did on the test part, and which differences are more than chance."""

import itertools
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from lacewing.analyses.classify.columns import Mask
from lacewing.posterior.draws import Floats, Indices

NAMES = {
    "lda": "linear discriminant analysis",
    "qda": "quadratic discriminant analysis",
    "knn": "nearest neighbours",
    "svm": "support vector machine",
    "forest": "random forest",
}
SURE = 0.95
MEASURES = ("accuracy", "sensitivity", "specificity")


def score_tables(y: Mask, groups: Indices, leans: Mapping[str, Floats]) -> dict[str, pd.DataFrame]:
    from sklearn.metrics import roc_auc_score

    is_right = {method: (lean > 0) == y for method, lean in leans.items()}
    right, methods = np.array(list(is_right.values())), list(leans)
    scores = pd.DataFrame({"method": methods, "errors": (~right).sum(axis=1)})
    intervals = pd.DataFrame({"method": methods})
    for name, rows in zip(MEASURES, (y | ~y, y, ~y), strict=True):
        scores[name] = intervals[name] = right[:, rows].mean(axis=1)
        a, b = np.transpose([_beta_shapes(each[rows], groups[rows]) for each in right])
        for level in (0.025, 0.975):
            intervals[f"{name}_q{100 * level:g}"] = special.betaincinv(a, b, level)
    scores["auc"] = [roc_auc_score(y, lean) for lean in leans.values()]
    cells = {
        "true_positive": right & y,
        "false_negative": ~right & y,
        "false_positive": ~right & ~y,
        "true_negative": right & ~y,
    }
    confusion = pd.DataFrame({"method": methods} | {k: v.sum(axis=1) for k, v in cells.items()})
    return {
        "scores": scores,
        "intervals": intervals,
        "confusion": confusion,
        "pairs": _pairs(is_right, groups),
    }


def _beta_shapes(is_right: Mask, groups: Indices) -> Floats:
    """1 + right and 1 + wrong, with the counts divided by the design effect of any groups."""
    counts = np.array([is_right.sum(), (~is_right).sum()])
    sizes, effect = np.bincount(groups), 1.0
    if counts.all() and np.count_nonzero(sizes) > 1:
        residuals = is_right - is_right.mean()
        sums, share = np.bincount(groups, residuals), sizes / counts.sum()
        alone = (residuals @ residuals) / (1 - 1 / counts.sum())
        effect = np.clip(np.sum(sums**2 / (1 - share)) / alone, 1, sizes @ share)
    elif counts.any():  # nothing shows how alike a group's rows are, so each counts once
        effect = sizes @ sizes / counts.sum()
    return np.asarray(1 + counts / effect)


def _pairs(is_right: Mapping[str, Mask], groups: Indices) -> pd.DataFrame:
    """Only the rows on which two methods disagree say which is better."""
    rows = []
    for a, b in itertools.combinations(is_right, 2):
        u, v = int(np.sum(is_right[a] & ~is_right[b])), int(np.sum(is_right[b] & ~is_right[a]))
        differ = is_right[a] != is_right[b]
        wins, losses = _beta_shapes(is_right[a][differ], groups[differ])
        p = float(special.betainc(losses, wins, 0.5))
        rows.append((a, b, u, v, p, a if p >= SURE else b if p <= 1 - SURE else "tie"))
    columns = [
        "first",
        "second",
        "only_first_right",
        "only_second_right",
        "p_first_better",
        "better",
    ]
    return pd.DataFrame(rows, columns=columns)
