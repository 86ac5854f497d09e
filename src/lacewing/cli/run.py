"""`lacewing run`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from lacewing.cli.arguments import add_folder, add_model, load_model, result_folder
from lacewing.model import Fit
from lacewing.text.terminal import show, tell


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add = parser.add_argument
    add("--inits", action="append", default=[], metavar="FILE", help="start one chain from these")
    add("--monitor", action="append", default=[], metavar="a,b", help="the variables to summarise")
    add("--chains", type=int, default=4, metavar="N", help="default 4")
    add("--draws", type=int, metavar="N", help="for each chain; by default, until converged")
    add("--ess", type=float, default=400, metavar="N", help="effective draws needed; default 400")
    add("--warmup", type=int, metavar="N", help="by default, as many iterations as are needed")
    add("--thin", type=int, default=1, metavar="N", help="keep one transition in N")
    add("--target-accept", type=float, metavar="P", help="default 0.8, raised after divergences")
    add("--seed", type=int, metavar="S", help="the same seed gives the same draws")
    add_folder(parser)
    add("--report", action="store_true", help="also write report.html")


def execute(options: Namespace) -> bool:
    model = load_model(options)
    names = ("chains", "draws", "ess", "warmup", "thin", "target_accept", "seed", "inits")
    stem = f"{Path(options.model).stem}-fit"
    with result_folder(options, stem) as folder:
        fit = model.sample(
            **{name: getattr(options, name) for name in names},
            monitor=",".join(options.monitor) or None,
            out=folder,
            overwrite=options.overwrite,
            report=options.report,
        )
    return conclude(fit, folder)


def conclude(fit: Fit, folder: Path, *advice: str) -> bool:
    show(fit.verdict.summary.to_text())
    tell(fit.verdict.explain())
    tell(f"Results are in {folder} (seed {fit.seed}).", *advice)
    return fit.converged
