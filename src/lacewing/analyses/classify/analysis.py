"""`lacewing classify`."""

import contextlib
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Unpack

import numpy as np
import pandas as pd

from lacewing.analyses.classify import columns, parts, report
from lacewing.analyses.classify.classes import giveaways, summaries
from lacewing.analyses.classify.columns import Label
from lacewing.analyses.classify.parts import FOLDS, Part
from lacewing.analyses.classify.scoring import score_tables
from lacewing.analyses.definition import analysis
from lacewing.analyses.fields import Column, Columns, Flag, TableFile, Text
from lacewing.analyses.options import Seeded, TableInput
from lacewing.analyses.result import Result
from lacewing.data import read_table
from lacewing.errors import listed
from lacewing.extras import require
from lacewing.model.progress import Progress
from lacewing.posterior.draws import Floats

if TYPE_CHECKING:
    from lacewing.analyses.classify.methods import Trial

_MOST_SHARED = 0.05  # of the test rows, before the scores cannot be trusted
_SETTING_NAMES = {
    "n_neighbors": "k",
    "min_samples_leaf": "leaf size",
    "max_features": "predictors per split",
}


@analysis
def classify(
    table: Annotated[TableInput, TableFile("a row for each case, with its class and predictors")],
    *,
    label: Annotated[str, Column("the column to predict, which has two values")],
    test: Annotated[
        TableInput | None,
        TableFile(
            "other cases to score the methods on; by default a fifth of the rows are held back"
        ),
    ] = None,
    positive: Annotated[
        str | None,
        Text("the class that sensitivity is about; by default yes, 1, or the later from A to Z"),
    ] = None,
    predictors: Annotated[
        Sequence[str], Columns("the columns to predict from; by default all but identifiers")
    ] = (),
    ignore: Annotated[
        Sequence[str], Columns("columns to leave out, such as any recorded after the outcome")
    ] = (),
    categorical: Annotated[
        Sequence[str], Columns("columns whose numbers are codes for categories", advanced=True)
    ] = (),
    group: Annotated[
        str | None,
        Column(
            "the person or unit, if one has several rows; they are kept together", advanced=True
        ),
    ] = None,
    tune: Annotated[
        bool, Flag("search for each method's best settings, on the training rows")
    ] = True,
    **options: Unpack[Seeded],
) -> Result:
    """Try five ways of telling two classes apart, and see which does best on unseen cases."""
    require("classify", "sklearn")
    from lacewing.analyses.classify import methods

    seed, notes = options["seed"] % 2**32, list[str]()
    given = [parts.labelled(read_table(t), label, notes) for t in (table, test) if t is not None]
    first = given[0]
    classes = columns.read_label(first, label, positive)
    group = first.name(group) if group else parts.group_column(first, classes, predictors)
    names = columns.candidates(first, classes, predictors, [*ignore, *filter(None, [group])], notes)
    categorical = [first.name(name) for name in categorical]
    for name in names:
        if not (first.is_numeric(name) or name in categorical):
            columns.refuse_spoilt_numbers(first, name)
    y, groups = classes.of(first), parts.find_groups([first], names, group)
    if len(set(groups)) < len(groups):
        notes.append(_grouping_note(group, len(groups), len(set(groups))))
    if test is None:
        parts.verify_enough(first.origin, classes, y, groups, 2 * FOLDS, "Splitting the table")
        seen, held = parts.folds(y, groups, seed)[0]
        given, groups, held_groups = (
            [first.take(seen), first.take(held)],
            groups[seen],
            groups[held],
        )
    used = columns.read_predictors(given[0], names, categorical, notes)
    if test is not None:
        held_groups = parts.find_groups(given[1:], [each.name for each in used], group)
    training = parts.part_of(given[0], classes, used, groups)
    testing = parts.part_of(given[1], classes, used, held_groups)
    parts.verify_enough(first.origin, classes, training.y, training.groups, FOLDS, "Training")
    parts.verify_enough(given[1].origin, classes, testing.y, testing.groups, 1, "Testing")
    notes += parts.gaps_note([training, testing], used)
    doubts: list[str] = []
    if test is not None:
        joint = parts.find_groups(given, [each.name for each in used], group)
        if shared := int(np.isin(joint[len(training) :], joint[: len(training)]).sum()):
            is_grave = shared > _MOST_SHARED * len(testing)
            (doubts if is_grave else notes).append(_overlap(shared, len(testing), group))

    with contextlib.closing(Progress(options.get("progress", True))) as progress:
        trained = methods.train(training, tune, seed, progress)
    leans = trained.leans(testing.x)
    tables = score_tables(testing.y, testing.groups, leans) | {
        "methods": _trials(list(trained.chosen.values())).drop(columns="cv_brier"),
        "tuning": _trials(trained.trials),
        "classes": summaries(training, [h for each in used for h in each.headings], classes),
        "predictions": _predictions(testing, classes, leans),
    }
    study = report.Study(classes, used, training, testing, trained, leans, tables)
    cautions = _cautions(study)
    return Result(
        f"Classifying {classes.name}",
        [*report.findings(study), *cautions],
        tables,
        partial(report.sections, study),
        notes=notes + trained.notes,
        doubts=doubts,
        cautioned=bool(cautions),
    )


def _grouping_note(group: str | None, rows: int, units: int) -> str:
    which = f"Rows with the same {group}, and copies of a row," if group else "Copies of a row"
    return (
        f"{which} stayed on one side of every split. The {rows:,} rows make {units:,} such groups, "
        "and the intervals and comparisons allow for that."
    )


def _overlap(shared: int, rows: int, group: str | None) -> str:
    how = f"copy a training row or share its {group}" if group else "copy a training row"
    return (
        f"{shared:,} of the {rows:,} test rows {how}. That flatters the methods that memorise. "
        "Remove those rows, or give one table and no --test."
    )


def _trials(trials: Sequence["Trial"]) -> pd.DataFrame:
    def written(trial: "Trial") -> str:
        return ", ".join(f"{_SETTING_NAMES.get(k, k)} {v:.3g}" for k, v in trial.settings.items())

    rows = [(each.method, written(each), each.error, each.loss) for each in trials]
    return pd.DataFrame(rows, columns=["method", "settings", "cv_error", "cv_brier"])


def _predictions(testing: Part, label: Label, leans: dict[str, Floats]) -> pd.DataFrame:
    calls = {"actual": testing.y} | {method: lean > 0 for method, lean in leans.items()}
    named = {k: np.where(each, label.positive, label.negative) for k, each in calls.items()}
    return pd.DataFrame({"row": testing.rows + 1, **named})


def _cautions(study: report.Study) -> list[str]:
    found = []
    if perfect := giveaways(study.tables["classes"]):
        found.append(
            f"The training rows can be classified without error from {listed(perfect[:5])} alone. "
            "If that would not be known when a prediction is needed, leave it out with --ignore."
        )
    is_commoner = study.testing.y == (study.training.y.mean() > 0.5)
    if np.sum((study.leans[study.choice] > 0) == study.testing.y) <= is_commoner.sum():
        found.append(
            f"Always answering with the commoner class would be right for {is_commoner.mean():.1%} "
            f"of the test rows, and {study.choice} does no better. Its AUC shows whether it can at "
            "least rank the cases."
        )
    return found
