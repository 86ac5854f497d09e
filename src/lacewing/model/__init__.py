"""Models, fits, and the run that goes on until it has converged."""

from lacewing.model.exporting import export
from lacewing.model.fit import Fit
from lacewing.model.fit import open_fit as open
from lacewing.model.jobs import resume
from lacewing.model.model import Model, load

__all__ = ["Fit", "Model", "export", "load", "open", "resume"]
