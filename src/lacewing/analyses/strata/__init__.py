"""Binary tests whose accuracy varies between strata, after Bernatsky et al. (2005)."""

from lacewing.analyses.strata.analysis import strata

__all__ = ["strata"]
