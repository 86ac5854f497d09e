"""`lacewing safety`."""

from collections.abc import Sequence
from typing import Annotated, Unpack

from lacewing.analyses.definition import analysis
from lacewing.analyses.fields import Choice, Columns, Number, TableFile
from lacewing.analyses.options import Sampling, TableInput
from lacewing.analyses.result import Result
from lacewing.analyses.safety.before_after import before_after
from lacewing.analyses.safety.ranking import ranking
from lacewing.analyses.safety.sites import read_sites
from lacewing.data import read_table
from lacewing.errors import ModelError

_FITTING = ("prior", "show_model", "chains", "draws", "ess", "target_accept")


@analysis
def safety(
    *,
    ratings: Annotated[
        TableInput | None,
        TableFile(
            "to rank countermeasures: columns expert, crash, countermeasure and factor "
            "(0 prevents the crash, 1 has no effect, blank does not apply)"
        ),
    ] = None,
    studies: Annotated[
        TableInput | None,
        TableFile("earlier findings to combine with the ratings: columns countermeasure, amf, sd"),
    ] = None,
    costs: Annotated[
        TableInput | None, TableFile("to rank by value for money: columns countermeasure and cost")
    ] = None,
    crashes: Annotated[
        float, Number("crashes expected if nothing is done, where those costs apply", above=0)
    ] = 100,
    treated: Annotated[
        TableInput | None,
        TableFile(
            "to judge a measure already built: a row for each site, with years, traffic and "
            "crashes in columns such as crashes_before and crashes_after"
        ),
    ] = None,
    reference: Annotated[
        TableInput | None,
        TableFile("similar sites that were not treated: columns years, crashes and the traffic"),
    ] = None,
    traffic: Annotated[
        Sequence[str],
        Columns("daily traffic, and any length; by default major and minor", of="reference"),
    ] = (),
    features: Annotated[
        Sequence[str],
        Columns("other numbers or yes/no facts about a site, such as lanes", of="reference"),
    ] = (),
    family: Annotated[
        str,
        Choice(
            "beta keeps a rated factor below 1; gamma lets a measure do harm",
            ("auto", "beta", "gamma"),
            advanced=True,
        ),
    ] = "auto",
    **options: Unpack[Sampling],
) -> Result:
    """Rank road-safety measures from experts' ratings, or judge one by crashes before and after."""
    for_sites = {"treated": treated, "reference": reference, "traffic": traffic or None}
    for_sites |= {"features": features or None}
    if ratings is not None:
        fitting = {name: options.get(name) or None for name in _FITTING}
        _refuse(for_sites | fitting, "a before-after study", "--ratings")
        tables = (None if each is None else read_table(each) for each in (studies, costs))
        return ranking(read_table(ratings), next(tables), next(tables), crashes, family, options)
    if treated is None or reference is None:
        problem = "Give --ratings to rank measures, or --treated and --reference to judge one."
        raise ModelError(None, problem)
    _refuse({"studies": studies, "costs": costs}, "ranking", "--treated")
    sites = read_sites(read_table(reference), read_table(treated), traffic, features)
    return before_after(sites, options)


def _refuse(arguments: dict[str, object], purpose: str, given: str) -> None:
    for name, value in arguments.items():
        if value is not None:
            problem = f"this is for {purpose}, so it cannot go with {given}."
            raise ModelError(f"--{name.replace('_', '-')}", problem, "Run the two separately.")
