"""`lacewing predict`."""

from argparse import ArgumentParser, Namespace

import numpy as np

from lacewing.checks import Prediction, predict, prior_predict
from lacewing.cli.arguments import add_folder, add_fresh, open_named, result_folder
from lacewing.data.writing import write_results, write_table
from lacewing.errors import ModelError, element_name
from lacewing.ir.ops import Values
from lacewing.text.terminal import show, tell

SUMMARY, DRAWS = "predictions.csv", "draws.csv"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("fit", metavar="FIT", help="the folder of a run")
    add(
        "data", metavar="NEWDATA", nargs="*", help="values in place of the fit's; no outcome needed"
    )
    add("--prior", action="store_true", help="draw from the prior alone")
    add_fresh(parser, "draw these unknowns afresh, as for a new group")
    add("--keep", metavar="a,b", help="keep these effects of single rows in data of another length")
    add("--monitor", metavar="a,b", help="other nodes to predict, such as a mean")
    add("--save-draws", action="store_true", help=f"write every draw to {DRAWS}")
    add("--seed", type=int, help="by default, the fit's")
    add_folder(parser)


def execute(options: Namespace) -> bool:
    if options.prior and (options.data or options.fresh or options.keep):
        raise ModelError("--prior", "it takes no new data, --fresh or --keep.")
    ((name, fit),) = open_named([options.fit]).items()
    seed = fit.seed if options.seed is None else options.seed
    with result_folder(options, f"{name}-predicted", (SUMMARY, DRAWS)) as folder:
        if options.prior:
            found = prior_predict(fit, monitor=options.monitor, seed=seed)
        else:
            choices = {"fresh": options.fresh, "keep": options.keep, "monitor": options.monitor}
            found = predict(fit, options.data or None, seed=seed, **choices)
        write_results(summary := found.summary(), folder / SUMMARY)
        if options.save_draws:
            write_table(_draws(found), folder / DRAWS)
        else:
            (folder / DRAWS).unlink(missing_ok=True)  # those of the result that this replaces
    show(summary.to_string(index=False, max_rows=40, float_format="%.4g", na_rep=""))
    tell(*found.cautions, *found.notes, f"Results are in {folder}.")
    return not found.cautions


def _draws(found: Prediction) -> dict[str, Values]:
    chain, draw = np.indices(next(iter(found.values())).shape[:2]).reshape(2, -1) + 1
    columns = {"chain": chain, "draw": draw}
    for name, values in found.items():
        flat = values.reshape(len(chain), -1)
        for k, index in enumerate(np.ndindex(values.shape[2:])):
            columns[element_name(name, index)] = flat[:, k]
    return columns
