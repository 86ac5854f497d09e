"""Who spoke when, by eigenvoices, after Wang, Vogt and Sridharan."""

from lacewing.analyses.speakers.analysis import speakers

__all__ = ["speakers"]
