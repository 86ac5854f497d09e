"""The options of a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

from lacewing.data import Data
from lacewing.errors import ModelError

MOST_CHAINS = 1_000
MOST_ITERATIONS = 1_000_000_000


def names_from(given: str | Sequence[str] | None) -> list[str]:
    """Variables, from a list or from `a,b`."""
    names = given.split(",") if isinstance(given, str) else given or ()
    return [name.strip() for name in names if name.strip()]


@dataclass(frozen=True)
class Settings:
    chains: int
    draws: int | None
    ess: float
    warmup: int | None
    thin: int
    target_accept: float | None
    seed: int
    inits: Sequence[Data]
    monitor: Sequence[str] | None

    def __post_init__(self) -> None:
        limits = {
            "chains": (1, MOST_CHAINS),
            "draws": (1, MOST_ITERATIONS),
            "warmup": (0, MOST_ITERATIONS),
            "thin": (1, MOST_ITERATIONS),
            "seed": (0, 2**63 - 1),
        }
        for name, (least, most) in limits.items():
            value = getattr(self, name)
            if value is None and name in ("draws", "warmup"):
                continue
            if not (isinstance(value, Integral) and least <= int(value) <= most):
                problem = f"{name} must be a whole number from {least} to {most:,}, not {value!r}."
                raise ModelError(None, problem)
        if not (isinstance(self.ess, Real) and 0 < self.ess <= MOST_ITERATIONS):
            raise ModelError(None, f"ess must be a positive number, not {self.ess!r}.")
        accept = self.target_accept
        if accept is not None and not (isinstance(accept, Real) and 0 < accept < 1):
            problem = f"target_accept must be between 0 and 1, not {accept!r}."
            raise ModelError(None, problem)

    def recorded(self) -> dict[str, object]:
        names = ("chains", "draws", "warmup", "thin")
        whole = {name: None if (n := getattr(self, name)) is None else int(n) for name in names}
        accept = self.target_accept and float(self.target_accept)
        return {**whole, "ess": float(self.ess), "target_accept": accept}
