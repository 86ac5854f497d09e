"""Checks assignments, and turns each into a step that traces it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lacewing.errors import ModelError, Span
from lacewing.stan import syntax
from lacewing.stan.control import Step
from lacewing.stan.expressions import Expressions, member_type
from lacewing.stan.indexing import Place, indexed_type, verify_fits
from lacewing.stan.types import REAL, Type
from lacewing.stan.values import Frame, Getter, Value, copied, each_member

Setter = Callable[[Frame, Value], None]

_OWNERS = {
    "data": "Copy it to a new variable in transformed data, and change that.",
    "parameters": "To define it from others, declare it in transformed parameters instead.",
}


def as_compound(node: syntax.Assignment) -> tuple[str | None, syntax.Expression]:
    """The operator and its right side, reading `x = x + y` as `x += y`."""
    match node.value:
        case syntax.Call(function="+" | "-" as operator, arguments=(left, right)):
            if not node.operator and left.span.text == node.target.span.text:
                return operator, right
    return node.operator, node.value


def assignment(expressions: Expressions, node: syntax.Assignment) -> Step:
    tracer, target = expressions.tracer, node.target
    (kind, put), (operator, value) = _setter(expressions, target), as_compound(node)
    typed = expressions.typed(value)
    if operator in ("+", "-") and kind == REAL and typed.type.is_scalar:
        total = expressions.leaf(target).get
        term = tracer.getter(
            typed if operator == "+" else expressions.call(node.span, "-", [typed])
        )
        return lambda frame: put(frame, tracer.add(total(frame), term(frame)))
    if operator:
        typed = expressions.call(node.span, operator, [expressions.typed(target), typed])
    if not kind.accepts(typed.type):
        problem = (
            f"{target.span.text} is of type {kind}, but is given a value of type {typed.type}."
        )
        raise ModelError(node.span, problem)
    get = tracer.getter(typed)
    return lambda frame: put(frame, get(frame))


def fitted(span: Span, name: str, old: Value, new: Value) -> Value:
    """A copy of the new value, which must have the sizes of the old."""

    def fit(before: Value, after: Value) -> Value:
        return copied(after if verify_fits(span, name, before, after) else before)

    return each_member(fit, old, new)


def _setter(expressions: Expressions, target: syntax.Expression) -> tuple[Type, Setter]:
    if isinstance(target, syntax.Call) and target.function == "()":
        kinds, setters = zip(*[_setter(expressions, a) for a in target.arguments], strict=True)

        def unpack(frame: Frame, value: Value) -> None:
            for put, member in zip(setters, copied(value), strict=True):
                put(frame, member)

        return Type("tuple", members=kinds), unpack
    path: list[syntax.Index | syntax.Member] = []
    root, scope = target, expressions.scope
    while isinstance(root, syntax.Index | syntax.Member):
        path.insert(0, root)
        root = root.base
    if not isinstance(root, syntax.Name):
        raise ModelError(target.span, "only a variable, or part of one, can be assigned to.")
    binding = scope.find(root.span, root.name)
    if binding.owner != scope.block:
        problem = f"{root.name} belongs to {binding.owner}, so it cannot be assigned to here."
        raise ModelError(root.span, problem, _OWNERS.get(binding.owner, ""))
    kind, keys = binding.type, [binding.slot]
    getters: list[Getter] = []
    written: list[syntax.Node] = []
    is_single: list[bool] = []
    for part in path:
        if isinstance(part, syntax.Member):  # an array of tuples is a tuple of arrays
            kind, keys = member_type(part, kind), [*keys, part.position - 1]
            continue
        if not all(is_single):
            problem = "on the left, nothing may follow a range or an array of subscripts."
            raise ModelError(
                target.span, problem, "Put all the subscripts in one pair of brackets."
            )
        more, single = expressions.subscripts(part.subscripts)
        kind = indexed_type(part.span, kind, single)
        getters += more
        written += part.subscripts
        is_single += single
    place = Place(expressions.tracer, target.span, root.name, kind, written)
    return kind, _writing(place, keys, getters)


def _writing(place: Place, keys: list[int], getters: Sequence[Getter]) -> Setter:
    tracer, span, mask_slot, (*outer, key) = place.tracer, place.span, keys[0] + 1, keys
    is_scalar, text = place.result.is_scalar, span.text

    def put(frame: Frame, value: Value) -> None:
        holder, mask = frame, tracer.mask
        is_masked = mask is not frame[mask_slot] and mask is not None
        for step in outer:
            holder = holder[step]
        if not getters:
            value = value if is_scalar else fitted(span, text, holder[key], value)
            holder[key] = tracer.chosen(span, mask, value, holder[key]) if is_masked else value
            return
        array, subscripts = holder[key], [get(frame) for get in getters]
        if (sweep := tracer.recorder.sweep) is not None:
            holder[key] = place.write_passes(sweep, array, subscripts, value)
            return
        if is_masked:
            old = place.read(array, subscripts)
            value = tracer.chosen(span, mask, fitted(span, text, old, value), old)
        if is_scalar:
            index = []
            for position, size in zip(subscripts, array.shape, strict=True):
                if not 0 < position <= size:
                    break
                index.append(position - 1)
            else:
                array[tuple(index)] = value
                return
        place.write(array, subscripts, value)

    return put
