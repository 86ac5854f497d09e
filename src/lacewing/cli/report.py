"""`lacewing report`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from lacewing.cli.arguments import add_folder, open_named, result_folder
from lacewing.errors import ModelError
from lacewing.model.folders import FIT, REPORT
from lacewing.report.comparison_report import comparison_report
from lacewing.report.fit_report import fit_report
from lacewing.report.saving import holds_other_kind, write_report
from lacewing.text.terminal import tell

_SECOND_CHOICE = "fit-report.html"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "fits",
        metavar="FIT",
        nargs="+",
        help="the folder of a run, which gets the report; or several, to show side by side",
    )
    add_folder(parser)


def _path_beside(fit: Path, overwrite: bool) -> Path:
    """A fit's earlier report is replaced, but not an analysis's, nor anyone else's page."""
    folder = fit if fit.is_dir() else fit.parent
    if not fit.is_dir() and fit.name != FIT:  # its folder's report may describe another fit
        choices = [fit.with_name(f"{fit.stem}-report.html")]
    else:
        choices = [folder / REPORT, folder / _SECOND_CHOICE]
    for path in choices:
        if overwrite or not holds_other_kind(path, "fit"):
            return path
    advice = "Choose another folder with --out, or replace it with --overwrite."
    raise ModelError(str(choices[0]), "this is there already, and is not a fit's report.", advice)


def execute(options: Namespace) -> bool:
    fits = open_named(options.fits)
    if len(fits) == 1 and not options.out:
        (fit,), path = fits.values(), _path_beside(Path(options.fits[0]), options.overwrite)
        write_report(report := fit_report(fit), path)
    else:
        with result_folder(options, f"{next(iter(fits))}-report", (REPORT,)) as folder:
            report = comparison_report(fits) if len(fits) > 1 else fit_report(*fits.values())
            write_report(report, path := folder / REPORT)
    tell(*report.verdict, f"The report is {path}.")
    return report.trusted
