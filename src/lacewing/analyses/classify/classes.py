"""How the two classes differ in the training part."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from lacewing.analyses.classify.columns import Label
from lacewing.analyses.classify.parts import Part


def summaries(training: Part, headings: Sequence[str], label: Label) -> pd.DataFrame:
    found = []
    for value, name in enumerate(label.classes):
        x = pd.DataFrame(training.x[training.y == value])
        figures = {"n": x.count(), "mean": x.mean(), "sd": x.std()}
        figures |= {"min": x.min(), "median": x.median(), "max": x.max()}
        found.append(pd.DataFrame({"predictor": headings, "class": name, **figures}))
    return pd.concat(found).sort_index(kind="stable").reset_index(drop=True)


def giveaways(by_class: pd.DataFrame) -> list[str]:
    """The predictors whose ranges in the two classes do not overlap."""
    ranges = by_class.groupby("predictor", sort=False)
    is_apart = (ranges["min"].max() > ranges["max"].min()) & (ranges["n"].min() >= 5)
    return list(is_apart.index[is_apart])


def compare_covariances(training: Part, numeric: Sequence[int]) -> str:
    """Box's M test, with its chi-squared approximation, on the complete rows."""
    x, p = training.x[:, numeric], len(numeric)
    classes = [x[(training.y == each) & ~np.isnan(x).any(axis=1)] for each in (False, True)]
    df = np.array([len(each) - 1 for each in classes])
    if not p or df.min() < p:
        return "There are too few numeric predictors or complete rows to compare covariances."
    scale = np.where((sd := np.concatenate(classes).std(axis=0)) > 0, sd, 1)
    matrices = np.array([np.atleast_2d(np.cov((each / scale).T)) for each in classes])
    if np.linalg.eigvalsh(matrices).min() < 1e-10:
        return (
            "The covariances cannot be compared: within a class, a predictor is constant or "
            "follows from the others."
        )
    pooled = np.tensordot(df, matrices, 1) / df.sum()
    m = df.sum() * np.linalg.slogdet(pooled)[1] - df @ np.linalg.slogdet(matrices)[1]
    correction = (np.sum(1 / df) - 1 / df.sum()) * (2 * p**2 + 3 * p - 1) / (6 * (p + 1))
    statistic, freedom = max(0, m * (1 - correction)), p * (p + 1) // 2
    chance = special.chdtrc(freedom, statistic)
    test = f"Box's M: χ² = {statistic:.1f} on {freedom} df, p = {chance:.2g}"
    if chance >= 0.01:
        return (
            f"LDA assumes that the classes have the same covariances, which is plausible ({test})."
        )
    return (
        f"LDA assumes that the classes have the same covariances, which is doubtful ({test}). Skew "
        "also upsets this test, and LDA may still predict well."
    )
