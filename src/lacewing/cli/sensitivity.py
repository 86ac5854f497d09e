"""`lacewing sensitivity`."""

from argparse import ArgumentParser, Namespace

from lacewing.checks.other_priors import other_priors
from lacewing.checks.power_scaling import power_scaling
from lacewing.cli.arguments import add_folder, open_named, result_folder
from lacewing.data.writing import write_results
from lacewing.errors import ModelError
from lacewing.model.executors import connect
from lacewing.model.folders import REPORT
from lacewing.model.settings import names_from
from lacewing.report.saving import write_report
from lacewing.report.sensitivity_report import sensitivity_report
from lacewing.text.terminal import show, tell

_SCALED, _REFITTED = "power_scaling.csv", "other_priors.csv"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("fit", metavar="FIT", help="the folder of a run")
    add(
        "--prior",
        action="append",
        default=[],
        metavar="NAME=PRIOR",
        help="refit with this prior, in the program's language; ';' joins several in one refit",
    )
    add("--monitor", metavar="a,b", help="the variables to examine; by default, as in the fit")
    add("--scheduler", metavar="ADDRESS", help="run the refits on a Dask cluster")
    add_folder(parser)


def _alternative(text: str) -> dict[str, str]:
    parts = [part.replace("~", "=", 1).partition("=") for part in text.split(";") if part.strip()]
    if not parts or not all(equals for _, equals, _ in parts):
        raise ModelError("--prior", f'"{text}" should be like "tau=dgamma(0.001, 0.001)".')
    return {name.strip(): law.strip() for name, _, law in parts}


def execute(options: Namespace) -> bool:
    ((name, fit),) = open_named([options.fit]).items()
    names = names_from(options.monitor) or None
    alternatives = list(map(_alternative, options.prior))
    with result_folder(options, f"{name}-sensitivity", (_SCALED, _REFITTED, REPORT)) as folder:
        refits = None
        if alternatives:
            with connect(options.scheduler) as executor:
                refits = other_priors(fit, *alternatives, names=names, executor=executor)
            write_results(refits.table, folder / _REFITTED)
        try:
            scaled = power_scaling(fit, names)
            write_results(scaled.table, folder / _SCALED)
        except ModelError as error:  # refits need no observations told apart
            if refits is None:
                raise
            scaled = None
            tell(f"Power scaling was left out. {error}")
        write_report(report := sensitivity_report(fit, scaled, refits), folder / REPORT)
    show("\n\n".join(str(part) for part in (scaled, refits) if part is not None))
    tell(f"Results are in {folder}.")
    return report.trusted
