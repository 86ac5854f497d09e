"""BYM2 on New York's 1,921 tracts: least bulk ESS per CPU second, beside stanli and nutpie.

Every engine runs two programs of one posterior: the usual one, and the one that `lacewing map`
writes. Exits 1 if they disagree, or if Lacewing on its own program is under 10 times the best run
of any peer. It needs nutpie, which needs Python 3.12.
"""

import contextlib
import io
import json
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from compare import LARGEST_GAP, Result
from processes import in_fresh_process, print_heading, print_row
from timing import DATA, HERE

import lacewing as lw

TARGET, CHAINS, DRAWS = 10, 4, 2000
MONITORED = ["intercept", "sigma", "rho", "RR"]


def lacewing(program, data):
    lw.Model("model { x ~ dnorm(0, 1) }").sample(draws=10, progress=False)  # its lazy imports
    started = time.process_time()
    fit = lw.load(program, data).sample(
        chains=CHAINS, draws=DRAWS, seed=1, monitor=MONITORED, progress=False
    )
    return time.process_time() - started, [fit[name] for name in MONITORED]


def stanli(program, data):
    import stanli

    started = time.process_time()
    model = stanli.Model(stan_code=program.read_text(), data=str(data), fast_math=True)
    fit = model.sample(chains=CHAINS, samples=DRAWS, seed=1, refresh=0)
    seconds, areas = time.process_time() - started, json.loads(data.read_text())["N"]
    names = [*MONITORED[:-1], *(f"RR[{i + 1}]" for i in range(areas))]
    return seconds, [fit.draws(name) for name in names]


def nutpie(adaptation, program, data):
    """On stanli's gradients, whose runtime stands in for a compiled BridgeStan model."""
    import nutpie
    import stanli
    from nutpie.compile_stan import CompiledStanModel

    runtime = nutpie._lib.StanLibrary(str(stanli._runtime_lib_path()))
    started, text = time.process_time(), program.read_text()
    payload = {"build_id": stanli.build_id(), "name": "bym2"}
    payload["mir"] = stanli.stan_to_mir(text, fast_math=True)
    inputs = json.dumps(json.loads(data.read_text()) | {"__stanli": payload})
    model = CompiledStanModel(
        code=text,
        library=runtime,
        model=nutpie._lib.StanModel(runtime, {}, {}, {}, 1, inputs, None),
        data=None,
        dims={},
        _coords={},
        model_name="bym2",
    )
    options = {"adaptation": adaptation, "save_warmup": False, "progress_bar": False}
    posterior = nutpie.sample(model, chains=CHAINS, draws=DRAWS, seed=1, **options).posterior
    return time.process_time() - started, [posterior[name].values for name in MONITORED]


ENGINES = {
    "Lacewing": lacewing,
    "stanli": stanli,
    "nutpie": partial(nutpie, "diag"),
    "nutpie, low rank": partial(nutpie, "low_rank"),
}


def measure(engine, program, data):
    from arviz_stats.base import array_stats

    warnings.simplefilter("ignore", lw.ConvergenceWarning)
    seconds, parts = ENGINES[engine](program, data)
    draws, axes = np.dstack(parts), {"chain_axis": 0, "draw_axis": 1}
    ess = array_stats.ess(draws, method="bulk", **axes).min()
    return Result(seconds, ess, draws.mean(axis=(0, 1)), array_stats.mcse(draws, **axes))


def write_inputs(folder):
    """As in Morris's case study, each exposure is raised to at least 10."""
    table = pd.read_csv(DATA / "nyc_injuries/tracts.csv")
    with contextlib.redirect_stdout(io.StringIO()):
        lw.map(
            table.assign(exposure=table["population"].clip(lower=10)),
            areas=DATA / "nyc_injuries/edges.csv",
            id="area",
            observed="injuries",
            expected="exposure",
            show_model=True,
            out=folder,
        )


def main(engines):
    print_heading("Engine", "Program", "CPU s", "Least ESS", "ESS/s", "Largest gap (MCSE)")
    results = {}
    with tempfile.TemporaryDirectory() as name:
        write_inputs(folder := Path(name))
        programs = {"lacewing map": folder / "model.stan", "usual": HERE / "programs/bym2.stan"}
        for engine in engines:
            for kind, program in programs.items():
                found = in_fresh_process(measure, engine, program, folder / "data.json")
                results[engine, kind] = found
                gap = found.gap(next(iter(results.values())))
                figures = (found.seconds, found.ess, found.rate, gap)
                print_row(engine, kind, *(f"{figure:,.1f}" for figure in figures))
    ours = results["Lacewing", "lacewing map"]
    ratio = ours.rate / max(r.rate for (engine, _), r in results.items() if engine != "Lacewing")
    print(f"\nLacewing gives {ratio:.1f} times the best peer's rate; the target is {TARGET}.")
    return int(ratio < TARGET or any(r.gap(ours) > LARGEST_GAP for r in results.values()))


if __name__ == "__main__":
    sys.exit(main(["Lacewing", *(sys.argv[1:] or list(ENGINES)[1:])]))
