"""`lacewing compare`."""

from argparse import ArgumentParser, Namespace

from lacewing.checks.comparison import compare
from lacewing.cli.arguments import add_folder, open_named, result_folder
from lacewing.data.writing import write_results
from lacewing.errors import ModelError
from lacewing.model.executors import connect
from lacewing.model.folders import REPORT
from lacewing.report.comparison_report import comparison_report
from lacewing.report.saving import write_report
from lacewing.text.terminal import show, tell

TABLE = "comparison.csv"


def add_refitting(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--refit",
        type=int,
        metavar="N",
        help="most observations that LOO refits (a minute's worth)",
    )
    add("--scheduler", metavar="ADDRESS", help="run the refits on a Dask cluster")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("fits", metavar="FIT", nargs="+", help="the folders of two runs or more")
    add_refitting(parser)
    add_folder(parser)


def execute(options: Namespace) -> bool:
    if len(options.fits) < 2:
        raise ModelError(None, "Name two fits or more.", "To score one, use `lacewing check`.")
    fits = open_named(options.fits)
    with (
        result_folder(options, "comparison", (TABLE, REPORT)) as folder,
        connect(options.scheduler) as executor,
    ):
        found = compare(fits, refit=options.refit, executor=executor)
        write_results(found.table, folder / TABLE)
        write_report(comparison_report(fits, found), folder / REPORT)
    show(found)
    tell(*found.cautions, f"Results are in {folder}.")
    return found.trusted
