"""Tables of counts as registries export them: with rows of totals, or without rows of zeros."""

import numpy as np

from lacewing.analyses.areas import AreaGraph
from lacewing.analyses.areas.graph import some
from lacewing.analyses.mapping.rows import Rows
from lacewing.errors import ModelError, listed
from lacewing.ir.ops import Values

_FEWEST_SUMS = 5  # that differ; fewer can agree by chance
_ROUNDING = 0.01  # of expected counts


def refuse_totals(rows: Rows, graph: AreaGraph, cases: Values, sizes: Values) -> None:
    """Such a row counts its cases twice. `sizes` are the entries' expected counts."""
    columns, cases = rows.columns, np.nan_to_num(cases)
    place = rows.cell % (rows.shape[1] * rows.shape[2])
    groups = dict.fromkeys(columns.strata, rows.cell)
    if columns.outcome:
        groups[columns.outcome] = place
    if graph.islands:  # a list of pairs takes any id that it lacks for an island
        groups[columns.id] = rows.cell // len(graph)
    for column, group in groups.items():
        codes, levels = rows.table.levels(column)
        level = codes[rows.source]
        largest = int(np.bincount(level, cases).argmax())
        is_total = level == largest
        sums, others = (np.bincount(group, cases * each) for each in (is_total, ~is_total))
        if len(levels) < 3 or (sums != others).any():
            continue
        if column == columns.id:
            is_sure = levels[largest] in graph.islands and len(levels) > _FEWEST_SUMS
            is_sure &= abs(2 * sizes[is_total].sum() / sizes.sum() - 1) < _ROUNDING
        else:
            is_sure = len(np.unique(sums)) >= _FEWEST_SUMS
        if is_sure:
            problem = f'The counts of "{levels[largest]}" are the total of the others.'
            advice = "Remove the rows of totals, or each case would be counted twice."
            raise rows.error(int(is_total.argmax()), [column], problem, advice)


def lacking_strata(rows: Rows, graph: AreaGraph, cases: Values) -> list[str]:
    """A stratum with no row has no people. If it only had no cases, the risk would be too high."""
    areas, strata = len(graph), rows.stratum.max() + 1
    layer = rows.cell // areas  # an outcome in a period
    usual = np.bincount(np.unique(layer * strata + rows.stratum) // strata)
    if not (is_short := np.bincount(rows.cell)[rows.cell] < usual[layer]).any():
        return []
    names = listed([rows.table.name(each) for each in rows.columns.strata])
    ids = some([graph.ids[k] for k in np.unique(rows.cell[is_short] % areas).tolist()])
    problem = f"These areas lack rows for some strata of {names}: {ids}."
    if np.nanmin(cases) == 1:
        raise ModelError(
            rows.table.origin,
            f"{problem} No count is 0, so rows without cases seem to have been left out.",
            "Their people would be lost from the expected counts. Add the rows, with a count of "
            "0, and with a population of 0 only if nobody lives there.",
        )
    return [f"{problem} They are taken to have no people there."]
