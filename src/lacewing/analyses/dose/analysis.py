"""`lacewing dose`."""

import contextlib
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Unpack

import numpy as np
import pandas as pd

from lacewing.analyses.definition import analysis
from lacewing.analyses.dose import characteristics
from lacewing.analyses.dose.advice import DESIGNS, Designs
from lacewing.analyses.dose.inputs import (
    MOST_DOSES,
    MOST_PATIENTS,
    dose_key,
    read_scenarios,
    read_trial,
    stock_scenarios,
)
from lacewing.analyses.dose.report import findings, sections
from lacewing.analyses.dose.trials import Protocol, Trials
from lacewing.analyses.fields import Choice, Flag, Names, Number, Numbers, TableFile
from lacewing.analyses.options import Seeded, TableInput
from lacewing.analyses.result import Result
from lacewing.data import read_table
from lacewing.errors import ModelError
from lacewing.model.progress import Progress
from lacewing.posterior import COLUMNS

_USUAL_FEWEST, _USUAL_MARGIN, _USUAL_CRM_SD = 10, 0.05, 1.34**0.5
_MOST_WORK = 2_000_000_000  # trials times scenarios, patients and doses


def _patients(help: str) -> Number:
    return Number(help, whole=True, least=1, most=MOST_PATIENTS)


@analysis
def dose(
    patients: Annotated[
        TableInput | None,
        TableFile("the patients so far, in order of treatment: columns dose and toxicity (yes/no)"),
    ] = None,
    *,
    target: Annotated[
        float, Number("the rate of toxicity to aim for, such as 0.3", least=0.05, most=0.6)
    ],
    skeleton: Annotated[
        Sequence[float],
        Numbers(
            "your guess at each dose's rate of toxicity, lowest dose first: 0.05,0.12,0.25,0.4",
            above=0,
            below=1,
        ),
    ],
    doses: Annotated[
        Sequence[str], Names("what the doses are called, such as 10,20,40,80; by default 1,2,3...")
    ] = (),
    design: Annotated[
        str, Choice("the design that your trial follows; the others are shown beside it", DESIGNS)
    ] = "BOIN",
    max_patients: Annotated[int, _patients("the trial stops at this many patients")] = 30,
    min_patients: Annotated[
        int | None, _patients("the one- and two-step designs may stop from this many; default 10")
    ] = None,
    cohort: Annotated[int, _patients("patients treated together under CRM and BOIN")] = 3,
    truth: Annotated[
        Sequence[float],
        Numbers("true rates under which to simulate trials, one for each dose", least=0, most=1),
    ] = (),
    scenarios: Annotated[
        TableInput | None,
        TableFile("several sets of true rates: a column scenario, then dose 1, dose 2 and so on"),
    ] = None,
    trials: Annotated[
        int, Number("to simulate in each scenario", whole=True, least=100, most=1e6, advanced=True)
    ] = 10_000,
    prior_strength: Annotated[
        float, Number("how many patients each guess is worth", least=0.01, most=1e3, advanced=True)
    ] = 4,
    overdose_penalty: Annotated[
        float,
        Number(
            "how many times worse it is to be above the target than as far below it",
            least=0.01,
            most=100,
            advanced=True,
        ),
    ] = 1,
    limit: Annotated[
        float | None,
        Number("a higher rate is too toxic; default the target + 0.05", most=0.95, advanced=True),
    ] = None,
    skipping: Annotated[
        bool, Flag("let the one- and two-step designs jump over untried doses", advanced=True)
    ] = False,
    crm_sd: Annotated[
        float | None,
        Number(
            "the standard deviation of CRM's prior; default 1.158, a variance of 1.34",
            least=0.05,
            most=4,
            advanced=True,
        ),
    ] = None,
    **options: Unpack[Seeded],
) -> Result:
    """Choose a phase I trial's next dose, and see how five designs fare under your own guesses."""
    protocol = Protocol(
        target,
        np.array(skeleton),
        list(doses) or [str(k + 1) for k in range(len(skeleton))],
        round(target + _USUAL_MARGIN, 12) if limit is None else limit,
        min_patients or min(_USUAL_FEWEST, max_patients),
        max_patients,
        cohort,
        prior_strength,
        overdose_penalty,
        skipping,
        crm_sd or _USUAL_CRM_SD,
    )
    _verify(protocol)
    trial = None if patients is None else read_trial(read_table(patients), protocol, bool(doses))
    own = read_scenarios(
        truth, None if scenarios is None else read_table(scenarios), protocol.labels
    )
    truths = own or stock_scenarios(protocol)
    if trials > (most := _MOST_WORK // (len(truths) * max_patients * len(skeleton))):
        problem = f"these scenarios, patients and doses allow at most {most:,} trials."
        raise ModelError("--trials", problem)

    designs = Designs(protocol, int(trial.treated.sum()) if trial else 0)
    with contextlib.closing(Progress(options.get("progress", True))) as progress:
        outcomes = characteristics.simulate(designs, truths, trials, options["seed"], progress)
    tables = {"next": designs.next_doses(trial), "doses": designs.by_dose(trial)} if trial else {}
    tables["characteristics"] = characteristics.overall(outcomes, truths, protocol)
    tables["selection"] = characteristics.by_dose(outcomes, truths, protocol)
    tables["summary"] = _summary(designs, trial, tables["characteristics"])
    return Result(
        "Phase I dose finding",
        findings(designs, design, trial, tables["characteristics"]),
        tables,
        partial(sections, protocol, tables, trials, bool(own)),
        notes=[
            f"In the scenario {name}, toxicity falls as the dose rises, which no design expects."
            for name, rates in own.items()
            if (np.diff(rates) < 0).any()
        ],
        doubts=designs.cautions(design, trial) if trial else [],
    )


def _verify(protocol: Protocol) -> None:
    count = len(protocol.skeleton)
    for is_met, flag, problem in [
        (2 <= count <= MOST_DOSES, "--skeleton", f"give a guess for 2 to {MOST_DOSES} doses."),
        ((np.diff(protocol.skeleton) > 0).all(), "--skeleton", "each guess must exceed the last."),
        (
            len(protocol.labels) == len(set(map(dose_key, protocol.labels))) == count,
            "--doses",
            f"give {count} different doses, one for each guess in --skeleton.",
        ),
        (protocol.limit >= protocol.target, "--limit", "this cannot be below the target."),
        (
            protocol.min_patients <= protocol.max_patients,
            "--min-patients",
            f"this cannot exceed --max-patients, which is {protocol.max_patients}.",
        ),
    ]:
        if not is_met:
            raise ModelError(flag, problem)
    amounts = [key for key in map(dose_key, protocol.labels) if isinstance(key, float)]
    if amounts != sorted(amounts):
        raise ModelError("--doses", "list the doses from the lowest to the highest.")


def _summary(designs: Designs, trial: Trials | None, overall: pd.DataFrame) -> pd.DataFrame:
    names = "correct[" + overall["scenario"] + "," + overall["design"] + "]"
    parts = [
        pd.DataFrame({"name": names, "mean": overall["correct"], "mcse": overall["correct_mcse"]})
    ]
    if trial:
        rows = ["crm_beta", *(f"crm_rate[{label}]" for label in designs.protocol.labels)]
        parts.insert(0, pd.DataFrame({"name": rows, "mcse": 0.0, **designs.crm.estimates(trial)}))
    return pd.concat(parts, ignore_index=True).reindex(columns=COLUMNS)
