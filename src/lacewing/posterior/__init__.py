"""Draws, their summary, the verdict on whether to trust them, and the file that keeps them."""

from lacewing.posterior.diagnostics import Diagnostics, diagnose
from lacewing.posterior.draws import Posterior, Provenance
from lacewing.posterior.layout import FORMAT_VERSION, to_datatree
from lacewing.posterior.netcdf import read_fit, write_fit
from lacewing.posterior.summary import COLUMNS, Summary, summarise
from lacewing.posterior.verdict import Shortfall, Verdict, assess

__all__ = [
    "COLUMNS",
    "FORMAT_VERSION",
    "Diagnostics",
    "Posterior",
    "Provenance",
    "Shortfall",
    "Summary",
    "Verdict",
    "assess",
    "diagnose",
    "read_fit",
    "summarise",
    "to_datatree",
    "write_fit",
]
