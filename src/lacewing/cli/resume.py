"""`lacewing resume`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from lacewing.analyses.registry import UNFINISHED
from lacewing.cli.run import conclude
from lacewing.model import resume
from lacewing.model.folders import resume_command
from lacewing.model.jobs import holds_analysis


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("fit", metavar="FIT", help="the folder of a run")
    add("--draws", type=int, metavar="N", help="extend each chain to this many in all")
    add("--ess", type=float, metavar="N", help="or until it converges with this many effective")
    add("--out", metavar="DIR", help="put the longer fit here; by default it replaces FIT's")
    add("--overwrite", action="store_true", help="replace an earlier result in DIR")
    add("--report", action="store_true", help="also write report.html")


def execute(options: Namespace) -> bool:
    names = ("draws", "ess", "out", "overwrite", "report")
    fit = resume(options.fit, **{name: getattr(options, name) for name in names})
    folder, advice = Path(options.out or options.fit), []
    if (unfinished := Path(options.fit, UNFINISHED)).is_file():
        command = unfinished.read_text("utf-8", "replace").strip()
        advice.append(f"This fit belongs to an analysis. For its tables and report, run: {command}")
    elif options.draws is None and fit.has_model and not holds_analysis(fit, folder):
        length = fit.posterior.draws
        advice.append(f"For more than {length:,} draws a chain: {resume_command(folder)} --draws N")
    return conclude(fit, folder, *advice)
