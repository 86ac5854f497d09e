"""Turns a run into what fit.nc holds, and that back into a run.

The stored draws are the truth. The sampler's own coordinates are used only if they reproduce them.
"""

from __future__ import annotations

import contextlib
import dataclasses
import re
from collections.abc import Iterator

import numpy as np

from lacewing.errors import ModelError
from lacewing.ir.ops import Values
from lacewing.model.outputs import Output, Outputs
from lacewing.model.program import Program
from lacewing.model.progress import Progress
from lacewing.model.records import Arrays, Record, describe_program, program_from
from lacewing.model.recovery import agree, positions_of, require_same_data
from lacewing.model.run import Run
from lacewing.model.settings import Settings
from lacewing.posterior import Posterior
from lacewing.samplers import Journal
from lacewing.structure import Passes

_INDEX = re.compile(r"\d+(,\d+)*")
_COMPARED_DRAWS = 50


@contextlib.contextmanager
def explaining_damage(where: str) -> Iterator[None]:
    try:
        yield
    except (AttributeError, EOFError, LookupError, TypeError, ValueError) as error:
        raise ModelError(where, "what is stored here is damaged.") from error


def with_workings(run: Run) -> Posterior:
    """The draws, with all that it takes to compute other nodes and to go on sampling."""
    posterior = run.posterior()
    arrays: Arrays = {"positions": run.positions, "tuning": run.chains.tuning}
    if run.is_warm:
        arrays |= run.sampler.state
    posterior.provenance.workings = arrays
    posterior.provenance.record = {
        "program": describe_program(run.program, arrays, posterior.provenance.data),
        "passes": dataclasses.asdict(run.engine.plan.passes),
        "sampler_seed": int(run.sampler.seed) if run.is_warm else None,
        "acceptance": run.acceptance,
    }
    return posterior


def may_be_part(stored: Posterior, name: str) -> bool:
    """Whether it looks like the unknowns of a large array, which are labelled by their indices."""
    axes = stored.axis_labels(name)
    return len(axes) == 1 and all(map(_INDEX.fullmatch, axes[0] or [""]))


def restore_program(stored: Posterior) -> Program:
    origin = stored.provenance
    if "program" not in origin.record:
        from lacewing.model.first_format import first_format_program

        return first_format_program(stored)
    program = program_from(origin.record["program"], origin.workings, origin.data)
    require_same_data(program, origin.data)
    return program


def restore_run(
    program: Program,
    stored: Posterior,
    progress: Progress | None = None,
    journal: Journal | None = None,
) -> Run:
    return program.unrolled_enough(lambda longer: _best_run(longer, stored, progress, journal))


def _best_run(
    program: Program, stored: Posterior, progress: Progress | None, journal: Journal | None
) -> Run:
    """Discrete unknowns are drawn back as they were or, if that gives others, held as stored."""
    origin, record = stored.provenance, stored.provenance.record
    settings = Settings(**origin.settings, seed=origin.seed, inits=[], monitor=stored.monitored)

    def attempt(passes: Passes) -> Run | None:
        run = Run(program, passes, settings, progress, journal)
        return run if _fill(run, stored) else None

    passes = Passes(**record.get("passes", {"gradients": "energy" in stored.stats}))
    if (run := attempt(passes)) is None:  # Indicators that were summed out are not stored.
        run = attempt(passes := dataclasses.replace(passes, standardising=False))
    while "passes" not in record and run is not None and run.needs_wider_windows():
        passes = dataclasses.replace(passes, reach=3 * passes.reach)
        run = attempt(passes)
    if run is None or (run.engine.plan.elimination and not _reproduces(run, stored, _summed(run))):
        run = attempt(dataclasses.replace(passes, summing_out=False)) or run
    if run is None:
        raise ModelError(None, "The stored draws do not fit the unknowns of the stored program.")
    run.outputs.raise_alarms(run.chains, run.positions, run.settings.seed)
    return run


def _fill(run: Run, stored: Posterior) -> bool:
    record = stored.provenance.record
    run.adopt(stored, {name: _output(run.outputs, stored, name) for name in stored.variables})
    run.acceptance = record.get("acceptance", run.acceptance)
    if _take_workings(run, stored, record):
        return True
    if (positions := positions_of(run)) is not None:
        run.positions = positions
    return positions is not None


def _output(outputs: Outputs, stored: Posterior, name: str) -> Output:
    whole, labels = outputs.named(name), stored.axis_labels(name)
    if whole.elements is None or whole.shape == stored.variables[name].shape[2:]:
        return whole
    indices = np.array([label.split(",") for label in labels[0] or ()], np.int64) - 1
    return Output(name, whole.elements[tuple(indices.T)], labels)


def _take_workings(run: Run, stored: Posterior, record: Record) -> bool:
    workings, chains = stored.provenance.workings, run.chains
    positions, tuning = workings.get("positions"), workings.get("tuning")
    if positions is None or tuning is None or tuning.shape != chains.tuning.shape:
        return False
    if positions.shape != (stored.chains, stored.draws, run.engine.size):
        return False
    if run.engine.sites and not run.engine.sites.allow(positions[:, :, run.engine.dimension :]):
        return False
    untuned, run.positions = chains.tuning.copy(), np.asarray(positions, np.float64)
    chains.retune(tuning)
    if not _reproduces(run, stored, run.outputs.moved):
        chains.retune(untuned)
        return False
    if record["sampler_seed"] is not None:
        with contextlib.suppress(LookupError, ValueError):  # another warm-up can make up for it
            run.restore_sampler(record["sampler_seed"], workings)
    return True


def _summed(run: Run) -> Values:
    marked = np.zeros_like(run.outputs.moved)
    marked[run.engine.plan.discretes.elements] = True
    return marked


def _reproduces(run: Run, stored: Posterior, marked: Values) -> bool:
    """Whether the first positions give the stored values of the variables with marked elements."""
    wanted = [o for o in run.stored if o.elements is not None and marked[o.elements].any()]
    if not wanted:
        return True
    first = run.positions[:, :_COMPARED_DRAWS]
    found = run.outputs.compute(wanted, run.chains, first, run.settings.seed)
    return all(agree(found[name], stored.variables[name][:, :_COMPARED_DRAWS]) for name in found)
