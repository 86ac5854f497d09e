"""The BUGS and JAGS front end: from a program's text and its data to a graph."""

from lacewing.bugs.front_end import Translation, translate
from lacewing.bugs.syntax import Dialect

__all__ = ["Dialect", "Translation", "translate"]
