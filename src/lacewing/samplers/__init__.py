"""Markov chains that call a model's native kernels."""

from lacewing.samplers.sampler import Sampler
from lacewing.samplers.target import ENUMERATED, INTEGER, REAL, Draws, Sites, Target

__all__ = ["ENUMERATED", "INTEGER", "REAL", "Draws", "Sampler", "Sites", "Target"]
