"""`lacewing risk`."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Unpack

import numpy as np

from lacewing.analyses.definition import analysis
from lacewing.analyses.estimates import pooled
from lacewing.analyses.fields import Choice, Column, Number, Numbers, TableFile
from lacewing.analyses.options import Sampling, TableInput
from lacewing.analyses.result import Result
from lacewing.analyses.risk.assessment import Assessment
from lacewing.analyses.risk.curves import FORMS, Curves
from lacewing.analyses.risk.experiments import read_die_off, read_monitoring, read_trial
from lacewing.analyses.risk.exposure import exposures
from lacewing.analyses.risk.program import Experiments
from lacewing.analyses.risk.report import sections
from lacewing.analyses.risk.scenarios import read_scenarios
from lacewing.data import read_table

_SAMPLING: Sampling = {"ess": 2_000, "target_accept": 0.95}  # decisions rest on the tails
_MOST_DRAWS = 4_000
_FORM_ALIASES = {"approximate": "beta-poisson", "exact-beta-poisson": "exact"}


@analysis
def risk(
    table: Annotated[TableInput, TableFile("the feeding trial, with a row for each dose")],
    *,
    dose: Annotated[str, Column("the mean number of organisms given")] = "dose",
    total: Annotated[str, Column("how many subjects had that dose")] = "total",
    infected: Annotated[str, Column("how many of them were infected")] = "infected",
    form: Annotated[
        str, Choice("the shape of the dose-response curve", FORMS, _FORM_ALIASES)
    ] = "exact",
    dose_error: Annotated[
        float,
        Number(
            "how far true doses stray from those stated, as the sd of their log10; "
            "0.3 is about twofold",
            least=0,
            most=2,
        ),
    ] = 0,
    at_doses: Annotated[
        Sequence[float],
        Numbers("doses at which you want the risk, such as 0.01,1", least=1e-30, most=1e30),
    ] = (),
    monitoring: Annotated[
        TableInput | None,
        TableFile(
            "samples of the water or food: columns count and volume, or a column concentration "
            "in which <0.1 means below a limit of 0.1"
        ),
    ] = None,
    die_off: Annotated[
        TableInput | None,
        TableFile("die-off experiments: columns time, count and, if there are several, experiment"),
    ] = None,
    scenarios: Annotated[
        TableInput | None,
        TableFile(
            "a row for each way of being exposed: columns scenario, volume (swallowed each time), "
            "events (a year), and if you wish time (to die off), concentration and log removals"
        ),
    ] = None,
    target: Annotated[
        float, Number("the yearly risk of infection that can be tolerated", least=1e-15, below=1)
    ] = 1e-4,
    **options: Unpack[Sampling],
) -> Result:
    """Estimate the risk of infection from water or food, and how sure that estimate is.

    A feeding trial alone gives the dose-response curve. Scenarios add yearly risks, with the
    concentration and the rate of die-off estimated from their own experiments.
    """
    notes: list[str] = []
    trial = read_trial(read_table(table), dose, total, infected, notes)
    source = None if monitoring is None else read_monitoring(read_table(monitoring))
    decay = None if die_off is None else read_die_off(read_table(die_off))
    cases = []
    if scenarios is not None:
        cases = read_scenarios(read_table(scenarios), target, bool(source), bool(decay), notes)
    experiments = Experiments(trial, form, dose_error, source, decay)
    specification = experiments.specification(options.get("prior", {}))
    experiments.verify_informative(options.get("prior", {}))
    experiments.verify_doses_are_organisms()
    fit = specification.fit(_SAMPLING | options)

    names = [*experiments.starts(), *["log10_midway"] * bool(decay)]
    draws = {name: pooled(fit[name]) for name in names}
    kept = np.unique(np.linspace(0, len(draws[names[0]]) - 1, _MOST_DRAWS).astype(int))
    curves = Curves(form, {name: values[kept] for name, values in draws.items()})
    forms = [Curves(each, Experiments(trial, each).most_likely()) for each in FORMS]
    likeliest = dict(forms[FORMS.index(form)].constants)
    if source or decay:
        likeliest |= Experiments(source=source, die_off=decay).most_likely()
    plug_in = Curves(form, likeliest)
    found = exposures(cases, curves), exposures(cases, plug_in)
    assessment = Assessment(
        trial, experiments, curves, plug_in, forms, *found, tuple(at_doses), fit.seed
    )
    cautions = assessment.cautions()
    return Result(
        "Microbial risk",
        [*assessment.findings(), *cautions],
        assessment.tables,
        partial(sections, assessment),
        fit=fit,
        specification=specification,
        notes=notes,
        cautioned=bool(cautions),
    )
