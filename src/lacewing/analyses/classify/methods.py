"""The five classifiers, and their tuning on the training part."""

import itertools
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.covariance import EmpiricalCovariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from lacewing.analyses.classify.parts import Part, folds
from lacewing.analyses.classify.scoring import NAMES
from lacewing.model.executors import run_all
from lacewing.model.progress import Progress
from lacewing.posterior.draws import Floats

Settings = dict[str, float]
Fold = tuple[Part, Part]

TREES, TRIAL_TREES = 500, 100
MOST_TUNING_ROWS = 2000
MOST_SVM_ROWS = 10_000  # its time grows with the square of the rows, or faster
_RIDGE = 0.05
_ROWS_WORTH_THREADS = 600  # below this the time is Python's, and threads only contend


class _Ridged(EmpiricalCovariance):  # type: ignore[misc]
    def fit(self, x: Floats, y: None = None) -> "_Ridged":
        self.covariance_ = np.atleast_2d(np.cov(x.T, ddof=0)) + _RIDGE * np.eye(x.shape[1])
        return self


@dataclass(frozen=True)
class Fitted:
    """`lean` is above 0 where it says positive, for rows that have been standardised."""

    lean: Callable[[Floats], Floats]
    is_ridged: bool = False


def standardiser(training: Part) -> Callable[[Floats], Floats]:
    steps = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
    return steps.fit(training.x).transform  # type: ignore[no-any-return]


def standardised(training: Part, other: Part) -> Fold:
    scale = standardiser(training)
    first, second = (Part(scale(p.x), p.y, p.rows, p.groups) for p in (training, other))
    return first, second


def fit(method: str, settings: Settings, part: Part, trees: int, seed: int) -> Fitted:
    model: Any
    if method in ("lda", "qda"):
        return _discriminant(method, part)
    if method == "svm":
        part = part.at_most(MOST_SVM_ROWS, seed)
        return Fitted(SVC(**settings).fit(part.x, part.y).decision_function)
    if method == "knn":
        # The earlier of equally near rows wins, and a table may be sorted by its label.
        part = part.take(np.random.default_rng(seed).permutation(len(part)))
        model = KNeighborsClassifier(**settings)
    else:
        model = RandomForestClassifier(trees, random_state=seed, **settings)
    model.fit(part.x, part.y)
    return Fitted(lambda x: model.predict_proba(x)[:, 1] - 0.5)


def _discriminant(method: str, part: Part) -> Fitted:
    """Where a covariance matrix has no inverse, a little is added to its diagonal."""
    classes = [part.x[part.y == each] for each in (False, True)]
    if method == "lda":
        kind, plain = LinearDiscriminantAnalysis, {}
        # It ignores whatever does not vary within the classes, though that may part them.
        is_ridged = bool(np.min(classes[0].var(axis=0) + classes[1].var(axis=0)) < 1e-12)
    else:
        kind, plain = QuadraticDiscriminantAnalysis, {"tol": 0}
        is_ridged = any(
            len(x) <= x.shape[1] or np.linalg.eigvalsh(np.atleast_2d(np.cov(x.T)))[0] < 1e-10
            for x in classes
        )
    model = kind(solver="eigen", covariance_estimator=_Ridged()) if is_ridged else kind(**plain)
    return Fitted(model.fit(part.x, part.y).decision_function, is_ridged)


def _grids(rows: int, columns: int, tune: bool) -> dict[str, list[Settings]]:
    """The smoothest settings come first, and so win ties."""
    most_k, usual = rows - 1 + rows % 2, math.isqrt(columns)
    axes: dict[str, dict[str, Any]] = {
        "knn": {"n_neighbors": [min(15, most_k)]},
        "svm": {"C": [1], "gamma": [1 / columns]},
        "forest": {"min_samples_leaf": [1], "max_features": [usual]},
    }
    if tune:
        features = sorted({max(1, usual // 2), usual, min(columns, 2 * usual)})
        axes = {
            "knn": {"n_neighbors": range(min(51, most_k), 0, -2)},
            "svm": {"C": [0.1, 1, 10, 100], "gamma": [0.001, 0.01, 0.1, 1, 10]},
            "forest": {"min_samples_leaf": [15, 5, 1], "max_features": features},
        }
    grids = {method: axes.get(method, {}) for method in NAMES}
    return {
        method: [dict(zip(grid, each, strict=True)) for each in itertools.product(*grid.values())]
        for method, grid in grids.items()
    }


@dataclass(frozen=True)
class Trial:
    """Out-of-fold results. `loss` picks the settings, and `error` the method."""

    method: str
    settings: Settings
    error: float
    loss: float


def _trial(method: str, settings: Settings, parts: list[Fold], seed: int) -> Trial:
    leans = [fit(method, settings, seen, TRIAL_TREES, seed).lean(held.x) for seen, held in parts]
    lean, y = np.concatenate(leans), np.concatenate([held.y for _, held in parts])
    error = float(np.mean((lean > 0) != y))
    # A count of errors jumps about from one setting to the next. The Brier score does so less.
    chance = lean + 0.5 if method in ("knn", "forest") else np.clip(0.5 + lean / 2, 0, 1)
    return Trial(method, settings, error, float(np.mean((chance - y) ** 2)))


def _folds(part: Part, seed: int) -> list[Fold]:
    splits = folds(part.y, part.groups, seed)
    return [standardised(part.take(seen), part.take(held)) for seen, held in splits]


def _each(
    function: Callable[..., Any], jobs: list[Any], rows: int, progress: Progress, stage: str
) -> list[Any]:
    def counted(*job: Any) -> Any:
        progress.advance(1)
        return function(*job)

    progress.begin(stage, len(jobs))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # equal class means
        if rows < _ROWS_WORTH_THREADS:
            return list(itertools.starmap(counted, jobs))
        return run_all(counted, jobs)


@dataclass(frozen=True)
class Trained:
    trials: list[Trial]
    chosen: dict[str, Trial]
    fitted: dict[str, Fitted]
    scale: Callable[[Floats], Floats]
    notes: list[str]

    def leans(self, x: Floats) -> dict[str, Floats]:
        scaled = self.scale(x)
        return {method: each.lean(scaled) for method, each in self.fitted.items()}


def train(training: Part, tune: bool, seed: int, progress: Progress) -> Trained:
    """This never sees the test part."""
    size, sample = len(training), training.at_most(MOST_TUNING_ROWS, seed) if tune else training
    parts = _folds(sample, seed)
    grids = _grids(min(len(seen) for seen, _ in parts), training.x.shape[1], tune)
    jobs = [(method, each, parts, seed) for method, grid in grids.items() for each in grid]
    trials = _each(_trial, jobs, size, progress, "Cross-validating")
    best = [min((t for t in trials if t.method == m), key=lambda t: t.loss) for m in NAMES]
    notes = []
    if len(sample) < size:  # more rows favour the flexible methods, so compare them on all
        notes.append(f"Settings were tuned on a sample of {len(sample):,} training rows.")
        parts = _folds(training, seed)
        jobs = [(each.method, each.settings, parts, seed) for each in best]
        best = _each(_trial, jobs, size, progress, "Comparing")
    whole, _ = standardised(training, training)
    finals = [(each.method, each.settings, whole, TREES, seed) for each in best]
    fitted = dict(zip(NAMES, _each(fit, finals, size, progress, "Fitting"), strict=True))
    if size > MOST_SVM_ROWS:
        notes.append(f"svm was fitted to a sample of {MOST_SVM_ROWS:,} training rows.")
    notes += [
        f"For {method}, {_RIDGE} was added to each standardised variance. Within a class, a "
        "predictor is constant or follows from the others, or there are too few rows."
        for method, each in fitted.items()
        if each.is_ridged
    ]
    chosen = dict(zip(NAMES, best, strict=True))
    return Trained(trials, chosen, fitted, standardiser(training), notes)
