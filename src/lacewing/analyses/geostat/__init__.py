"""Maps of prevalence and totals of people infected, from surveys at points."""

from lacewing.analyses.geostat.analysis import PrevalenceMaps, geostat

__all__ = ["PrevalenceMaps", "geostat"]
