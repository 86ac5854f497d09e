"""Seeded random programs of statements."""

import numpy as np

from lacewing.ir import functions as f
from lacewing.ir.expr import Array, Axis, Storage, lift, real
from lacewing.ir.forms import Subscript, subscript
from lacewing.ir.ops import Op, Type
from lacewing.ir.statements import (
    INPUT,
    Accumulate,
    For,
    If,
    Store,
    While,
    add_to_target,
    assign,
    scalar,
)

MOST_TRIPS = 20
SIZE = MOST_TRIPS + 4  # of each array; the input has the trip count after these

# Each stays moderate however often it is applied.
_UNARY = [
    lambda x: f.logistic(x),
    lambda x: f.exp(-f.square(x)),
    lambda x: f.log1p(f.square(x)),
    lambda x: f.sqrt(1 + abs(x)),
    lambda x: f.log(1 + f.softplus(x)),
    lambda x: f.lgamma(0.5 + f.logistic(x)),
    lambda x: f.expm1(f.sin(x)),
    lambda x: -x,
]
_BINARY = [
    lambda a, b: 0.6 * a + 0.3 * b,
    lambda a, b: (a - b) / 2,
    lambda a, b: a * f.tanh(b),
    lambda a, b: a / (1 + b * b),
    lambda a, b: f.maximum(a, b - 0.013),
    lambda a, b: f.where(a < 0.217, b, a),
    lambda a, b: (0.5 + f.logistic(a)) ** f.logistic(b),
]


def random_inputs(rng, trips):
    return np.append(rng.normal(size=SIZE), trips)


class RandomProgram:
    """Its target depends on everything that it writes. No call depends on an earlier one."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.trips = f.integer(INPUT[SIZE])
        self.scalars = [scalar(f"s{k}") for k in range(3)]
        self.arrays = [
            Array(f"a{k}", Storage.WORK, values=np.zeros(SIZE), overwritten=True) for k in range(3)
        ]
        self.cursor, self.flag = scalar("cursor", Type.INT), scalar("flag", Type.BOOL)
        self.groups = [
            Array("groups", Storage.SHARED, Type.INT, values.astype(kind))
            for values, kind in [
                (rng.integers(SIZE, size=SIZE), np.int32),
                (np.sort(rng.integers(2, size=SIZE)), np.int64),
            ]
        ]
        self.order = Array("order", Storage.SHARED, Type.INT, rng.permutation(SIZE))
        weights = Array("weights", Storage.SHARED, values=rng.normal(size=SIZE))
        i = Axis()
        start = [
            Store(a, i.counter, INPUT[i.counter] * (k - 0.7)) for k, a in enumerate(self.arrays)
        ]
        end = [add_to_target(f.sin(a[i.counter] + weights[i.counter])) for a in self.arrays]
        self.body = [
            For(i, lift(0), lift(SIZE), start, lanes=True),
            *[assign(s, INPUT[k]) for k, s in enumerate(self.scalars)],
            *[statement for _ in range(4) for statement in self.statements([], depth=2)],
            For(i, lift(0), lift(SIZE), end, lanes=True),
            *[add_to_target(s[0]) for s in self.scalars],
        ]

    def one_of(self, options):
        return options[self.rng.integers(len(options))]

    def index(self, counters):
        if not counters or self.rng.random() < 0.15:
            return self.one_of([lift(int(self.rng.integers(SIZE))), self.cursor[0]])
        i = self.one_of([counters[-1], *counters])
        computed = subscript(f.floor(3 * f.logistic(INPUT[i])) + 1, Subscript(None, SIZE))
        return self.one_of([i, i, i + 2, SIZE - 1 - i, self.one_of(self.groups)[i], computed])

    def value(self, counters, written=(), depth=2):
        def part():
            return self.value(counters, written, depth - 1)

        if depth and self.rng.random() < 0.8:
            if self.rng.random() < 0.35:
                return self.one_of(_UNARY)(part())
            return self.one_of(_BINARY)(part(), part())
        array = self.one_of([a for a in [INPUT, *self.arrays, *self.scalars] if a not in written])
        return array[0 if array in self.scalars else self.index(counters)]

    def bounds(self, counters):
        stop = self.one_of([lift(3), counters[-1] if counters else lift(16), self.trips])
        if not counters and self.rng.random() < 0.6:
            stop = self.trips
        return lift(self.one_of([0, 0, 1, 3])), f.minimum(stop, 5) if len(counters) > 1 else stop

    def block(self, counters, depth):
        count = self.rng.integers(1, 3)
        return [s for _ in range(count) for s in self.statements(counters, depth - 1)]

    def statements(self, counters, depth):
        kinds = ["scalar", "element", "cursor", "target", "lanes", "lanes"]
        value = self.value(counters)
        match self.one_of(kinds + ["for", "if", "while"] * 2 * depth):
            case "scalar":
                return [assign(self.one_of(self.scalars), value)]
            case "element":
                write = self.one_of([Store, Accumulate])
                return [write(self.one_of(self.arrays), self.index(counters), f.tanh(value))]
            case "cursor":
                return [assign(self.cursor, self.order[self.cursor[0]])]
            case "target":
                return [add_to_target(value)]
            case "lanes":
                return [self.lanes(counters)]
            case "for":
                axis, backwards = Axis(), bool(self.rng.integers(2))
                body = self.block([*counters, axis.counter], depth)
                return [For(axis, *self.bounds(counters), body, backwards=backwards)]
            case "if":
                branches = self.block(counters, depth), self.block(counters, depth)
                return [assign(self.flag, value < 0.311), If(self.flag[0], *branches)]
        k = scalar("k", Type.INT)
        body = [*self.block([*counters, k[0]], depth), assign(k, k[0] + 1)]
        return [assign(k, 0), While((k[0] < 3) & (value < 0.913), body)]

    def lanes(self, counters):
        axis = Axis()
        inner = [*counters, axis.counter]
        stored, summed, _ = (self.arrays[k] for k in self.rng.permutation(3))
        total = self.one_of(self.scalars)

        def value():
            return self.value(inner, (stored, summed, total))

        op = self.one_of([Op.ADD, Op.ADD, Op.MAXIMUM])
        writes = [
            Store(stored, self.one_of([axis.counter + 1, self.order[axis.counter]]), value()),
            Accumulate(summed, self.index(inner), 0.1 * f.tanh(value()), op),
            Accumulate(summed, self.index(inner), 0.1 * f.logistic(value()), op),
            Accumulate(total, lift(0), 0.1 * f.tanh(value()), op),
            add_to_target(value() + real(axis.counter) / 8),
        ]
        body = [write for write in writes if self.rng.random() < 0.6]
        return For(axis, *self.bounds(counters), body, lanes=True)
