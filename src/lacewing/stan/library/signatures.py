"""Signatures that cover families of types."""

from collections.abc import Callable

from lacewing.stan.types import INT, Type, matches

Rule = Callable[..., Type | None]

ALGEBRAIC = "vector|row_vector|matrix"  # the types of linear algebra
ONE_WAY = "vector|row_vector"
SEQUENCE = "real[]|vector|row_vector"
CONTAINER = "real[]|vector|row_vector|matrix"


def is_numeric(x: Type) -> bool:
    return x.base not in ("tuple", "void")


def is_sequence(x: Type) -> bool:
    """Whether it is an array of anything, or a vector."""
    return bool(x.dimensions) or x.rank == 1


def each(signature: str, types: str) -> list[str]:
    """The signature with T standing for each of the types in turn."""
    return [signature.replace("T", one) for one in types.split("|")]


def unchanged(x: Type) -> Type | None:
    return x if is_numeric(x) else None


def unary(x: Type) -> Type | None:
    return x.promoted if is_numeric(x) else None


def binary(x: Type, y: Type) -> Type | None:
    """Containers of one type, or one with a number. An array of integers fits any of its rank."""
    if not (is_numeric(x) and is_numeric(y)):
        return None
    for main, other in ((x, y), (y, x)):
        if (
            other.is_scalar
            or other.promoted == main.promoted
            or (other.base == "int" and other.rank == main.rank)
        ):
            return main.promoted
    return None


def integer_first(x: Type, y: Type) -> Type | None:
    return binary(x, y) if x.base == "int" else None


def integer_second(x: Type, y: Type) -> Type | None:
    return integer_first(y, x)


def integers(x: Type, y: Type) -> Type | None:
    fits = x.base == y.base == "int" and binary(x, y)
    return INT.array(max(x.dimensions, y.dimensions)) if fits else None


def arithmetic(x: Type, y: Type) -> Type | None:
    """Numbers, vectors and matrices, element by element."""
    if x.dimensions or y.dimensions:
        return None
    return integers(x, y) or binary(x, y)


def scaling(x: Type, y: Type) -> Type | None:
    return arithmetic(x, y) if x.is_scalar or y.is_scalar else None


def by_number(x: Type, y: Type) -> Type | None:
    return arithmetic(x, y) if matches("real", y) else None
