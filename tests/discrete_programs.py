"""Seeded random programs of discrete unknowns, with their posteriors by brute force."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import stats

_GRID, _GRID_WEIGHTS = np.polynomial.legendre.leggauss(24)


@dataclass
class Case:
    program: str
    data: dict
    means: dict  # of q and of each array of unknowns


class _Writer:
    """Arrays hold 0, 1 or 2. An expression is its text, and a function of a state and a row."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.size = int(self.random.integers(1, 4))
        self.lines, self.terms, self.names = ["q ~ dunif(0, 1)"], [], []
        self.data = {"n": self.size}

    def choose(self, *options):
        return options[self.random.integers(len(options))]

    def datum(self, values):
        self.data[name := f"d{len(self.data)}"] = values
        return name

    def read(self):
        """An expression from 0 to 2."""
        a, b, n = self.choose(*self.names), self.choose(*self.names), self.size
        at = self.random.integers(n, size=n)
        index = self.datum(at + 1)
        return self.choose(
            (f"{a}[i]", lambda s, i: s[a][i]),
            (f"{a}[i]", lambda s, i: s[a][i]),
            (f"{a}[{index}[i]]", lambda s, i: s[a][at[i]]),
            (f"{a}[n]", lambda s, i: s[a][-1]),
            (f"max({a}[i], {b}[1])", lambda s, i: np.maximum(s[a][i], s[b][0])),
            (f"equals({a}[i], {b}[{index}[i]])", lambda s, i: 1 * (s[a][i] == s[b][at[i]])),
            (f"min(sum({a}[1:{index}[i]]), 2)", lambda s, i: s[a][: at[i] + 1].sum(0).clip(0, 2)),
            (f"min(prod({a}[]), 2)", lambda s, i: s[a].prod(0).clip(0, 2)),
            (
                f"{a}[min({b}[i] + 1, n)]",
                lambda s, i: np.choose(np.minimum(s[b][i], n - 1), s[a]),
            ),
        )

    def chance(self, text, value):
        shares = self.random.choice([0, 0.2, 0.5, 0.7, 1], 3, p=[0.1, 0.3, 0.2, 0.3, 0.1])
        name = self.datum(shares)
        return self.choose(
            (f"{name}[{text} + 1]", lambda s, i: shares[value(s, i)]),
            (f"q * {name}[{text} + 1]", lambda s, i: s["q"] * shares[value(s, i)]),
            (f"q * {text} / 2", lambda s, i: s["q"] * value(s, i) / 2),
            (f"ilogit({text} - 2 * q)", lambda s, i: 1 / (1 + np.exp(2 * s["q"] - value(s, i)))),
        )

    def family(self, name, text, value):
        """The statement for row i, and the probability of its value."""
        p_text, p = self.chance(text, value)
        rows = self.random.choice([0.0, 1, 2, 3], (3, 3)) + np.eye(3)
        rows /= rows.sum(axis=1, keepdims=True)
        table = self.datum(rows)

        def truncated(x, s, i):
            return stats.poisson.pmf(x, 0.5 + p(s, i)) / stats.poisson.cdf(2, 0.5 + p(s, i))

        return self.choose(
            (f"{name}[i] ~ dbern({p_text})", lambda x, s, i: stats.binom.pmf(x, 1, p(s, i))),
            (f"{name}[i] ~ dbin({p_text}, 2)", lambda x, s, i: stats.binom.pmf(x, 2, p(s, i))),
            (
                f"{name}[i] ~ dbin(q, {text})",
                lambda x, s, i: stats.binom.pmf(x, value(s, i), s["q"]),
            ),
            (f"{name}[i] ~ dpois(0.5 + {p_text}) T(, 2)", truncated),
            (
                f"{name}c[i] ~ dcat({table}[{text} + 1, ]); {name}[i] <- {name}c[i] - 1",
                lambda x, s, i: rows[value(s, i), x],
            ),
        )

    def add(self, name, first, last, text, value):
        statement, mass = self.family(name, text, value)
        self.lines.append(f"for (i in {first + 1}:{last}) {{ {statement} }}")
        self.terms += [(name, i, mass) for i in range(first, last)]

    def add_array(self, name):
        parent = self.read() if self.names else ("1", lambda s, i: 1)
        is_chain = self.random.random() < 0.4
        self.add(name, 0, 1 if is_chain else self.size, *parent)
        if is_chain:
            self.add(name, 1, self.size, f"{name}[i - 1]", lambda s, i: s[name][i - 1])
        self.names.append(name)


def random_case(seed):
    writer = _Writer(seed)
    n, random = writer.size, writer.random
    for name in "abc"[: 3 if n < 3 else 2]:
        writer.add_array(name)
    cells = np.array(list(itertools.product(range(3), repeat=n * len(writer.names)))).T
    state = dict(zip(writer.names, cells.reshape(-1, n, cells.shape[1], 1), strict=True))
    state["q"] = (_GRID + 1) / 2
    weights = np.ones((cells.shape[1], 1)) * _GRID_WEIGHTS
    for name, i, mass in writer.terms:
        weights = weights * mass(state[name][i], state, i)
    truth = random.choice(len(weights), p=weights.sum(axis=1) / weights.sum())

    for name in writer.names:  # some of the latent values are seen
        if f"{name}c[" not in "".join(writer.lines) and random.random() < 0.4:
            seen = random.random(n) < 0.4
            writer.data[name] = np.where(seen, state[name][:, truth, 0], np.nan)
            weights = weights * (state[name] == state[name][:, [truth]])[seen].all(axis=0)
    for name in "yw":
        (first, f), (second, g) = writer.read(), writer.read()
        y = random.integers(3, size=(n, repeats := writer.choose(1, 2, 9))) * 1.0
        counts = random.integers(repeats // 2, repeats + 1, size=n)
        y[np.arange(repeats) >= counts[:, None]] = np.nan
        writer.data[name], last = y, writer.datum(counts)
        is_normal = random.random() < 0.5
        law = (
            f"dnorm({first} * q + {second}, 0.3)" if is_normal else f"dpois({first} * {second} + q)"
        )
        writer.lines.append(
            f"for (i in 1:n) {{ for (j in 1:{last}[i]) {{ {name}[i, j] ~ {law} }} }}"
        )
        for i, j in np.argwhere(~np.isnan(y)):
            u, v, q = f(state, i), g(state, i), state["q"]
            weights = weights * (
                stats.norm.pdf(y[i, j], u * q + v, 0.3**-0.5)
                if is_normal
                else stats.poisson.pmf(y[i, j], u * v + q)
            )
    weights /= weights.sum()
    means = {name: (values * weights).sum(axis=(-2, -1)) for name, values in state.items()}
    return Case("\n".join(writer.lines), writer.data, means)
