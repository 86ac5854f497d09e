"""`lacewing pigments`."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Unpack

from lacewing.analyses.definition import analysis
from lacewing.analyses.fields import Choice, Column, Flag, Names, Number, TableFile
from lacewing.analyses.options import Sampling, TableInput
from lacewing.analyses.pigments.estimates import Estimates
from lacewing.analyses.pigments.least_squares import from_several_starts
from lacewing.analyses.pigments.mixture import read_mixture
from lacewing.analyses.pigments.model import priors_of, specification_of, started
from lacewing.analyses.pigments.ratios import BIOMASS, chosen_ratios, read_beliefs, reference_of
from lacewing.analyses.pigments.report import sections
from lacewing.analyses.result import Result
from lacewing.data import read_table
from lacewing.errors import ModelError

_TARGET_ACCEPT = 0.9


@analysis
def pigments(
    samples: Annotated[TableInput, TableFile("a row for each sample, a column for each pigment")],
    *,
    ratios: Annotated[
        TableInput | None,
        TableFile("a row for each taxon, with its ratio of each pigment to chlorophyll a"),
    ] = None,
    bounds: Annotated[
        TableInput | None,
        TableFile("the range of each ratio, with columns taxon, pigment, min and max"),
    ] = None,
    sds: Annotated[
        TableInput | None,
        TableFile("each ratio's standard deviation, laid out like the ratios", advanced=True),
    ] = None,
    ratio_error: Annotated[
        float | None,
        Number(
            "with no ranges: how unsure each ratio is, as a fraction; default 0.3, and 0 fixes it",
            least=0,
            most=100,
        ),
    ] = None,
    method: Annotated[
        str,
        Choice(
            "bayesian gives intervals; least-squares gives only the best fit, and is quicker",
            ("bayesian", "least-squares"),
            {"bayes": "bayesian", "nnls": "least-squares", "als": "least-squares"},
        ),
    ] = "bayesian",
    taxa: Annotated[Sequence[str], Names("the taxa to look for; by default all")] = (),
    omit: Annotated[Sequence[str], Names("pigments to leave out, such as any not measured")] = (),
    chlorophyll: Annotated[
        str | None, Column("total chlorophyll a; by default, found by its name", of="samples")
    ] = None,
    sample: Annotated[
        str | None, Column("the samples' names; by default sample, or the first", of="samples")
    ] = None,
    per_biomass: Annotated[
        bool, Flag("samples and ratios are per unit of biomass, not chlorophyll a", advanced=True)
    ] = False,
    weights: Annotated[
        str,
        Choice(
            "how much each pigment counts; relative expects errors near 10% of its mean",
            ("relative", "phytoclass", "equal"),
            advanced=True,
        ),
    ] = "relative",
    community: Annotated[
        str,
        Choice(
            "learn which taxa are common here, or expect them all to be equally common",
            ("learned", "even"),
            advanced=True,
        ),
    ] = "learned",
    starts: Annotated[
        int,
        Number("starting points for least squares", whole=True, least=1, most=100, advanced=True),
    ] = 4,
    **options: Unpack[Sampling],
) -> Result:
    """Estimate how much of each kind of phytoplankton is in water samples, from their pigments."""
    is_bayesian = method == "bayesian"
    for name in ("prior", "show_model", "resume", "draws", "ess", "chains", "target_accept"):
        if options.get(name) and not is_bayesian:
            raise ModelError(f"--{name.replace('_', '-')}", "this is for --method bayesian only.")
    if per_biomass and chlorophyll:
        raise ModelError(None, "Give only one of --chlorophyll and --per-biomass.")
    table = read_table(samples)
    stated = [None if each is None else read_table(each) for each in (ratios, bounds, sds)]
    mean, sd = read_beliefs(stated[0], stated[1], stated[2], ratio_error)
    reference = BIOMASS if per_biomass else reference_of(mean, table, chlorophyll)
    origin = [each.origin for each in stated if each is not None][-1]
    notes = []
    if ratios is not None and bounds is not None:
        notes.append("The ratios say which taxa hold which pigments; their values are the ranges'.")
    prior = chosen_ratios(mean, sd, reference, taxa, omit, origin)
    mixture = read_mixture(table, prior, sample, weights, notes)

    priors = priors_of(mixture, options.get("prior", {})) if is_bayesian else {}
    specification = (
        specification_of(mixture, priors, community == "learned") if is_bayesian else None
    )
    if specification:
        specification.show_if_asked(options)
    solved, fit = from_several_starts(mixture, starts, options["seed"]), None
    if specification:
        specification = started(specification, mixture, solved, options.get("chains", 4))
        fit = specification.fit({"target_accept": _TARGET_ACCEPT, **options})
    found = Estimates(mixture, solved, fit)
    tables, cautions = found.tables(), found.cautions()
    return Result(
        "Phytoplankton from pigments",
        [*cautions, *found.findings()],
        tables,
        partial(sections, found, tables, priors),
        fit=fit,
        specification=specification,
        notes=notes,
        doubts=found.doubts(),
        cautioned=bool(cautions),
    )
