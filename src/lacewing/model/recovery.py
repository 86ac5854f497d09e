"""Finds the sampler's coordinates again from the stored values of the unknowns."""

import numpy as np

from lacewing.errors import ModelError
from lacewing.ir.ops import Values
from lacewing.model.program import Program
from lacewing.model.run import Run
from lacewing.structure.starts import start_steps


def agree(found: Values, stored: Values) -> bool:
    """Equal but for rounding."""
    if found.shape != stored.shape:
        return False
    return bool(np.isclose(found, stored, rtol=1e-6, atol=1e-9, equal_nan=True).all())


def require_same_data(program: Program, fitted: dict[str, Values]) -> None:
    found = program.translation.data.arrays
    for name, values in fitted.items():
        if name in found and not agree(found[name], values):
            raise ModelError(None, f"The program no longer derives the {name} that was fitted.")


def positions_of(run: Run) -> Values | None:
    """Positions that give the run's stored draws, or None if those do not settle them."""
    size, values = run.engine.size, run.values(run.stored)
    positions = np.full((run.settings.chains, run.length, size), np.nan)
    if not size:
        return positions
    steps, elements = start_steps(run.engine.plan, from_priors=False)
    column = np.full(run.engine.plan.memory.size, -1)
    column[elements] = np.arange(len(elements))
    batch = run.engine.batch(steps, size + len(elements))
    frame = run.chains.tuned(batch.module.frame())
    for chain, position in enumerate(positions):
        given = np.full((run.length, len(elements)), np.nan)
        for output in run.stored:
            if output.elements is not None:
                is_moved = (at := column[output.elements]) >= 0
                given[:, at[is_moved]] = values[output.name][chain][:, is_moved]
        if np.isnan(given).any():
            return None
        # A draw that was rounded on to a bound has no coordinate, but the next number inside has.
        for direction in (given, np.inf, -np.inf) * 2:
            found = batch.run(frame, np.hstack([position, np.nextafter(given, direction)]))
            position[:] = np.where(np.isnan(position), found[:, :size], position)
            if np.isfinite(position).all():
                break
        if not agree(found[:, size:], given):
            return None
    return positions
