"""Road-safety countermeasures: ranked from experts' ratings, or judged from crash counts.

An accident modification factor (AMF) is crashes with a measure over crashes without it.
"""

from lacewing.analyses.safety.analysis import safety

__all__ = ["safety"]
