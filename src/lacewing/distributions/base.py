"""What every distribution declares, and what is derived from that."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lacewing.ir.expr import Expr, Operand, real
from lacewing.ir.forms import search
from lacewing.ir.functions import (
    all_of,
    exp,
    floor,
    guard,
    is_whole,
    log,
    log1m,
    log1m_exp,
    logistic,
    logit,
    softplus,
)
from lacewing.ir.random import Random
from lacewing.ir.tensor import Tensor


@dataclass(frozen=True)
class Domain:
    """The values that a parameter may take."""

    description: str
    contains: Callable[[Expr], Expr]


REAL = Domain("a finite number", lambda x: abs(x) < np.inf)
POSITIVE = Domain("positive and finite", lambda x: (x > 0) & (x < np.inf))
NON_NEGATIVE = Domain("zero or more, and finite", lambda x: (x >= 0) & (x < np.inf))
PROBABILITY = Domain("between 0 and 1", lambda x: (x >= 0) & (x <= 1))
COUNT = Domain("a whole number, zero or more", lambda x: (x >= 0) & is_whole(x))


def parameter(domain: Domain) -> Any:
    """Declare a field's domain. For an array it holds for each element."""
    return dataclasses.field(metadata={"domain": domain})


@dataclass(frozen=True)
class Requirement:
    """A condition, in each row, and the words that complete "it must be ..."."""

    holds: Expr
    description: str


@dataclass(frozen=True)
class Support:
    """The closed interval that holds a scalar distribution; None is no bound."""

    lower: Expr | None = None
    upper: Expr | None = None

    @classmethod
    def of(cls, lower: Operand | None = None, upper: Operand | None = None) -> Support:
        return cls(None if lower is None else real(lower), None if upper is None else real(upper))

    def contains(self, x: Expr) -> Expr:
        above = [] if self.lower is None else [x >= self.lower]
        return all_of(above + ([] if self.upper is None else [x <= self.upper]))

    def constrain(self, free: Expr) -> tuple[Expr, Expr]:
        """The value for a coordinate on the real line, and the log Jacobian."""
        if self.lower is None:
            return (free, real(0)) if self.upper is None else (self.upper - exp(free), free)
        if self.upper is None:
            return self.lower + exp(free), free
        width = self.upper - self.lower
        return self.lower + width * logistic(free), log(width) - softplus(free) - softplus(-free)

    def unconstrain(self, x: Expr) -> Expr:
        if self.lower is None:
            return x if self.upper is None else log(self.upper - x)
        if self.upper is None:
            return log(x - self.lower)
        return logit((x - self.lower) / (self.upper - self.lower))


@dataclass(frozen=True, eq=False)
class Distribution:
    """Fields are expressions, tensors or other distributions, and may vary along a plate's rows.

    Fields of any other type are fixed structure, the same in every row.
    """

    @property
    def discrete(self) -> bool:
        return False

    @property
    def normalised(self) -> bool:
        """Whether it integrates to one. If so, an unknown that nothing depends on is simulated."""
        return True

    def _fields(self) -> Iterator[tuple[dataclasses.Field[Any], Any]]:
        return ((field, getattr(self, field.name)) for field in dataclasses.fields(self))

    def map(self, function: Callable[[Expr], Expr]) -> Self:
        """The same family, with a function applied to each expression in it."""
        changes: dict[str, Any] = {}
        for field, value in self._fields():
            if isinstance(value, Expr):
                changes[field.name] = function(value)
            elif isinstance(value, Distribution):
                changes[field.name] = value.map(function)
            elif isinstance(value, Tensor):
                length = None if value.length is None else function(value.length)
                changes[field.name] = Tensor(value.axes, function(value.body), length)
        return dataclasses.replace(self, **changes)

    def expressions(self) -> list[Expr]:
        found: list[Expr] = []

        def note(expr: Expr) -> Expr:
            found.append(expr)
            return expr

        self.map(note)
        return found

    def requirements(self) -> list[Requirement]:
        """What the parameters must meet. Extend it for conditions that involve several."""
        found = []
        for field, value in self._fields():
            if isinstance(value, Distribution):
                found += value.requirements()
            elif (domain := field.metadata.get("domain")) is None:
                continue
            elif isinstance(value, Tensor):
                outside = Tensor(value.axes, ~domain.contains(value.body), value.length).sum()
                found.append(Requirement(outside < 0.5, f"{domain.description} throughout"))
            else:
                found.append(Requirement(domain.contains(value), domain.description))
        return found

    def valid(self) -> Expr:
        return all_of(requirement.holds for requirement in self.requirements())


@dataclass(frozen=True, eq=False)
class Scalar(Distribution, ABC):
    """A distribution of one number. Its methods may assume valid parameters and x in support."""

    @property
    def support(self) -> Support:
        return Support()

    @property
    def location_and_scale(self) -> tuple[Expr, Expr] | None:
        """For a family on the whole line that is shifted and stretched by two parameters."""
        return None

    @abstractmethod
    def log_density(self, x: Expr) -> Expr:
        """With every constant, since the deviance needs them."""

    def log_cdf(self, x: Expr) -> Expr:
        """log P(X <= x). For a discrete family x is a whole number."""
        raise NotImplementedError

    def log_ccdf(self, x: Expr) -> Expr:
        """log P(X > x). Override it where the upper tail has a more exact form."""
        return log1m_exp(self.log_cdf(x))

    def quantile(self, log_p: Expr, upper_tail: bool = False) -> Expr:
        """The least x at which log_cdf reaches log_p, or at which log_ccdf falls to it."""

        def reached(trial: Expr) -> Expr:
            x = floor(trial) if self.discrete else trial
            return self.log_ccdf(x) <= log_p if upper_tail else self.log_cdf(x) >= log_p

        lower, upper = self.support.lower, self.support.upper
        return search(
            reached, -1e300 if lower is None else lower, 1e300 if upper is None else upper
        )

    def draw(self, random: Random) -> Expr:
        return self.quantile(log1m(random.uniform()))

    def checked_log_density(self, x: Expr) -> Expr:
        """Minus infinity outside the support, or where a parameter is invalid."""
        return guard(self.valid() & self.support.contains(x), self.log_density(x))


@dataclass(frozen=True, eq=False)
class Vector(Distribution, ABC):
    """A distribution of a vector or matrix. By default it lives on all of real space."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]: ...

    @abstractmethod
    def log_density(self, x: Tensor) -> Expr: ...

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        """What an observed value must meet. Values from `constrain` meet it already."""
        return []

    def draw(self, random: Random) -> Tensor:
        raise NotImplementedError

    @property
    def free_size(self) -> int:
        """The number of unconstrained coordinates in each row."""
        return int(np.prod(self.shape))

    @property
    def location_and_scale(self) -> tuple[Tensor, Tensor] | None:
        """Roughly where each unconstrained coordinate lies, and how widely, under this prior."""
        return None

    def constrain(self, free: Tensor) -> tuple[Tensor, Expr]:
        """The value for a vector of unconstrained coordinates, and the log Jacobian."""
        return Tensor.of(np.arange(self.free_size).reshape(self.shape)).map(free.flat), real(0)

    def log_density_of_free(self, free: Tensor) -> Expr | None:
        """`log_density` of the value that the coordinates give, if they give it more cheaply."""
        return None

    def unconstrain(self, x: Tensor) -> Tensor:
        return Tensor.build((self.free_size,), x.flat)

    def checked_log_density(self, x: Tensor) -> Expr:
        inside = all_of(requirement.holds for requirement in self.support_requirements(x))
        return guard(self.valid() & inside, self.log_density(x))
