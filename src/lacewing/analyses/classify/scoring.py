"""How each classifier did on the test part, and which differences are more than chance."""

import itertools
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from lacewing.analyses.classify.columns import Mask
from lacewing.posterior.draws import Floats

NAMES = {
    "lda": "linear discriminant analysis",
    "qda": "quadratic discriminant analysis",
    "knn": "nearest neighbours",
    "svm": "support vector machine",
    "forest": "random forest",
}
SURE = 0.95
MEASURES = ("accuracy", "sensitivity", "specificity")


def score_tables(y: Mask, leans: Mapping[str, Floats]) -> dict[str, pd.DataFrame]:
    from sklearn.metrics import roc_auc_score

    is_right = {method: (lean > 0) == y for method, lean in leans.items()}
    right, methods = np.array(list(is_right.values())), list(leans)
    scores = pd.DataFrame({"method": methods, "errors": (~right).sum(axis=1)})
    intervals = pd.DataFrame({"method": methods})
    for name, cases in zip(MEASURES, (right, right[:, y], right[:, ~y]), strict=True):
        scores[name] = intervals[name] = cases.mean(axis=1)
        shapes = 1 + cases.sum(axis=1), 1 + (~cases).sum(axis=1)
        for level in (0.025, 0.975):
            intervals[f"{name}_q{100 * level:g}"] = special.betaincinv(*shapes, level)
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
        "pairs": _pairs(is_right),
    }


def _pairs(is_right: Mapping[str, Mask]) -> pd.DataFrame:
    """Only the rows on which two methods disagree say which is better."""
    rows = []
    for a, b in itertools.combinations(is_right, 2):
        u, v = int(np.sum(is_right[a] & ~is_right[b])), int(np.sum(is_right[b] & ~is_right[a]))
        p = float(special.betainc(v + 1, u + 1, 0.5))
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
