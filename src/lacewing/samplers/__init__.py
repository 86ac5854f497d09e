"""Markov chains that call a model's native kernels."""

from lacewing.samplers.ensemble import Journal
from lacewing.samplers.sampler import Sampler
from lacewing.samplers.target import (
    BETA,
    ENUMERATED,
    GAMMA,
    INTEGER,
    NORMAL,
    REAL,
    Draws,
    Sites,
    Target,
)

__all__ = [
    "BETA",
    "ENUMERATED",
    "GAMMA",
    "INTEGER",
    "NORMAL",
    "REAL",
    "Draws",
    "Journal",
    "Sampler",
    "Sites",
    "Target",
]
