"""`lacewing run`, as a signature from which its form and its command are made."""

import os
from collections.abc import Sequence
from typing import Annotated, Unpack

from lacewing.analyses.fields import Choice, File, Files, Flag, Names, Number, Texts
from lacewing.analyses.options import Sampling
from lacewing.bugs import Dialect
from lacewing.data import read_source
from lacewing.errors import ModelError, Span
from lacewing.model import Fit, Model
from lacewing.stan.includes import Bundle

_DIALECT = Choice("needed only where BUGS and JAGS differ", ("bugs", "jags"), advanced=True)
_WARMUP = Number("by default, as long as is needed", whole=True, least=0, advanced=True)


def run(
    model: Annotated[str | os.PathLike[str], File("a BUGS, JAGS or Stan program")],
    data: Annotated[Sequence[str], Files("tables, JSON, R or BUGS files, which combine")] = (),
    *,
    monitor: Annotated[Sequence[str], Names("the variables to summarise, if not all")] = (),
    set: Annotated[Sequence[str], Texts("add a number or a column: N=12", advanced=True)] = (),
    inits: Annotated[Sequence[str], Files("a file for each chain", advanced=True)] = (),
    dialect: Annotated[Dialect | None, _DIALECT] = None,
    warmup: Annotated[int | None, _WARMUP] = None,
    thin: Annotated[
        int, Number("keep one draw in this many", whole=True, least=1, advanced=True)
    ] = 1,
    report: Annotated[bool, Flag("also write report.html")] = False,
    **options: Unpack[Sampling],
) -> Fit:
    """Paste a BUGS, JAGS or Stan program and its data, just as you have them."""
    source = read_source(model)
    try:
        loaded = Model(Bundle(source.name, source.text, {}), list(data), set=set, dialect=dialect)
    except ModelError as error:
        if isinstance(error.where, Span) and error.where.text.startswith("#include"):
            problem = "A pasted program cannot include a file."
            raise ModelError(
                error.where, problem, "Paste its text in place of this line."
            ) from None
        raise
    return loaded.sample(  # type: ignore[misc]  # the form omits what only an analysis takes
        monitor=monitor, inits=list(inits), warmup=warmup, thin=thin, report=report, **options
    )
