"""`lacewing export`."""

from argparse import ArgumentParser, Namespace

from lacewing.cli.arguments import add_folder, open_named, result_folder
from lacewing.model.exporting import FORMATS, export
from lacewing.model.fit import open_fit
from lacewing.text.terminal import tell


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("fit", metavar="FIT", help="the folder of a run, or its fit.nc")
    add(
        "--format",
        type=str.lower,
        choices=FORMATS,
        default="csv",
        help="default csv; shareable is a fit without its data",
    )
    add("--monitor", action="append", default=[], metavar="a,b", help="the variables to write")
    add(
        "--keep",
        action="append",
        default=[],
        metavar="a,b",
        help="share these and their labels, though they may reveal data",
    )
    add_folder(parser)


def execute(options: Namespace) -> bool:
    ((name, fit),) = open_named([options.fit]).items()
    with result_folder(options, f"{name}-{options.format}", files=()) as folder:
        chosen = {key: ",".join(getattr(options, key)) for key in ("monitor", "keep")}
        export(fit, folder, options.format, **chosen, overwrite=options.overwrite)
    notes = open_fit(folder).notes if options.format == "shareable" else []
    tell(*notes, fit.verdict.explain(), f"The export is in {folder}.")
    return fit.converged
