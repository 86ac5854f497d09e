"""Seeded BUGS and Stan programs that are often wrong, and the check that each gets an answer."""

import re
import warnings
from contextlib import suppress

import numpy as np

import lacewing as lw
from lacewing.bugs import library, registry  # noqa: F401
from lacewing.stan import front_end  # noqa: F401
from lacewing.stan.registry import DENSITIES, FUNCTIONS, result_type
from lacewing.stan.types import Type

_TOKEN = re.compile(r"\s+|[A-Za-z][\w.]*|[\d.]+(?:[eE][-+]?\d+)?|<-|[<>=!+]=|.", re.DOTALL)
_NUMBERS = ["0", "1", "2", "3", "-1", "0.5", "1e-320", "1e308", "1e999", "4000000000", "NA"]
_SYMBOLS = [
    *"+-*/^:,;()[]{}~<>=|'!?",
    "<-",
    "+=",
    ".*",
    "%*%",
    "[]",
    "[,]",
    "[1]",
    "T(0,)",
    "T[0,]",
]
EXTREMES = [np.nan, np.inf, -np.inf, 1e300, -1e300, 1e19, 700, -700, 40, 0]


def exercise(program, data, random):
    """Build, explain and sample. Returns False if it is refused, which must be at a place."""
    try:
        model = lw.Model(program, data, dialect=random.choice(["bugs", "jags"]))
    except lw.ModelError as error:
        assert error.where, error
        return False
    with warnings.catch_warnings(), suppress(lw.ModelError):
        warnings.simplefilter("ignore", lw.ConvergenceWarning)
        assert model.explain()._repr_html_()
        model.sample(chains=1, warmup=10, draws=10, seed=1, progress=False).summary()
    with suppress(lw.ModelError):
        size = model.dimension
        for _ in range(20):
            with suppress(lw.ModelError):
                point = [random.choice([random.gauss(0, 3)] * 9 + EXTREMES) for _ in range(size)]
                model.log_density_gradient(point)
    return True


def mutated(text, random):
    """With a token or a line changed, moved, repeated or removed."""
    by_line = random.random() < 0.25
    parts = text.splitlines(keepends=True) if by_line else _TOKEN.findall(text)
    solid = [k for k, part in enumerate(parts) if part.strip()]
    if not solid:
        return text
    k = random.choice(solid)
    part, other = parts[k], random.choice(solid)
    alike = [each for each in parts if each[0].isalpha() == part[0].isalpha() and each.strip()]
    if by_line or random.random() < 0.15:
        changes = ["", f"{part} {parts[other]}", parts[other], f"{part} {random.choice(_SYMBOLS)}"]
        parts[k] = random.choice(changes)
    elif part[0].isdigit():
        parts[k] = random.choice([*_NUMBERS, random.choice(parts)])
    else:
        parts[k] = random.choice([random.choice(alike)] * 4 + [f"{part}+1", f"-{part}", "0", "1"])
    return "".join(parts)


def mutated_data(arrays, random):
    """With one variable missing, of another shape, or holding an awkward value."""
    name = random.choice(sorted(arrays))
    values, rest = np.array(arrays[name], float), {k: v for k, v in arrays.items() if k != name}
    odd = values.copy()
    if odd.size:
        odd.flat[random.randrange(odd.size)] = random.choice([*EXTREMES, 0, -1, 0.5, 1, 2])
    line = np.atleast_1d(values)
    choices = [odd] * 6 + [np.zeros_like(values), values * np.nan, values + 1, values - 1, values.T]
    choices += [line[:0], line[:1], line[1:], line[..., :0], line[None], line.ravel(), None]
    return rest if (new := random.choice(choices)) is None else rest | {name: new}


def _array(shape, random, whole):
    """Usually valid as counts, chances or a covariance, and sometimes not."""
    ordinary = [1, 1, 2, 3] if whole else [0.2, 0.5, 0.5, 1, 2]
    values = np.array([random.choice(ordinary) for _ in np.ndindex(shape)], float).reshape(shape)
    if not whole and values.size and shape and random.random() < 0.5:
        is_square = len(shape) > 1 and shape[-1] == shape[-2]
        values = values * 0 + np.eye(shape[-1]) if is_square else values / values.sum(-1)[..., None]
    if values.size and random.random() < 0.15:
        odd = [0, -1, 9, 2_000_000_000] if whole else [0, -1, 1e-320, 1e18, 1e308, np.inf]
        values.flat[random.randrange(values.size)] = random.choice(odd)
    return values


def _shape(rank, usual, random):
    return tuple(random.choice([usual] * 12 + [0, 1, 2]) for _ in range(rank))


_TYPES = ["int", "real", "vector", "row_vector", "matrix", "int[]", "real[]", "vector[]"]
_TYPES = [Type.parse(each) for each in [*_TYPES, "int[,]", "real[,]", "row_vector[]", "matrix[]"]]


def _typed_call(entry, random):
    """Types that fit one of the signatures, and that of the result."""
    signature = random.choice(entry.signatures)
    if isinstance(signature, str):
        fitting = [
            [kind for kind in _TYPES if result_type(f"{pattern} -> real", [kind])]
            for pattern in signature.split("->")[0].split()
        ]
        types = [random.choice(kinds or _TYPES) for kinds in fitting]
        return types, result_type(signature, types)
    for _ in range(300):
        types = random.choices(_TYPES[: random.choice([2, 5, 12])], k=random.randint(1, 5))
        if result := result_type(signature, types):
            break
    return types, result


def stan_arguments(entries, random):
    """A built-in name, the type and value of each argument, and the type of the result."""
    name = random.choice(sorted(filter(str.isidentifier, entries)))
    types, result = _typed_call(random.choice(entries[name]), random)
    usual = random.choice([0, 1, 2, 3, 3, 3, 9, 17])
    arrays = [_array(_shape(t.rank, usual, random), random, t.base == "int") for t in types]
    return name, {f"a{k}": pair for k, pair in enumerate(zip(types, arrays, strict=True))}, result


def declaration(name, kind, shape):
    outer, inner = (
        list(each) or "" for each in (shape[: kind.dimensions], shape[kind.dimensions :])
    )
    return f"{'array' if outer else ''}{outer} {kind.base}{inner} {name}; "


def number_from(name, arguments, result, random):
    """A call, reduced to the sum of its result or to one element."""
    bar = " | " if re.search(r"_(lu?p[dm]f|l?c?cdf)$", name) else ", "
    call = f"{name}({bar.join(filter(None, [*arguments[:1], ', '.join(arguments[1:])]))})"
    if result and result.members:
        call, result = f"{call}.1", result.members[0]
    if not (result and result.rank):
        return call
    if result.dimensions or random.random() < 0.6:
        return f"{call}{random.choices([1, 2], k=result.rank)}"
    return f"sum({call})"


def stan_call(random):
    """One built-in function or density, on data and parameters of awkward sizes and values."""
    is_density = random.random() < 0.25
    name, given, result = stan_arguments(DENSITIES if is_density else FUNCTIONS, random)
    declared, arguments = "", []
    for a, (kind, values) in given.items():
        declared += declaration(a, kind, values.shape)
        moved = f"{a} + (p > 1) - 9 * (p < -2)" if kind.base == "int" else f"{a} * exp(p)"
        arguments.append(
            random.choice([a, f"(p > 0 ? {a} : reverse({a}))" if kind.dimensions else moved])
        )
    term, generated = "", ""
    if is_density:
        limits = random.choice(["", "", "", " T[0, ]", " T[1, 3]", " T[, p]"])
        term = f"{arguments[0]} ~ {name}({', '.join(arguments[1:])}){limits};"
    elif name.endswith("_rng") or random.random() < 0.2:
        generated = f"real g = {number_from(name, arguments, result, random)};"
    else:
        term = f"target += -square(tanh({number_from(name, arguments, result, random)}));"
    program = f"""data {{ {declared}}} parameters {{ real p; }}
        model {{ p ~ normal(0, 2); {term} }} generated quantities {{ {generated} }}"""
    return program, {a: values for a, (_, values) in given.items()}


def bugs_call(random):
    """The same in BUGS."""
    is_density = random.random() < 0.5
    entries = registry.DISTRIBUTIONS if is_density else registry.FUNCTIONS
    name = random.choice(sorted(name for name in entries if name[0].isalpha()))
    usual, data, arguments = random.choice([1, 2, 3, 3, 9, 17]), {}, []
    for k, parameter in enumerate(random.choice(entries[name]).parameters):
        is_array = "Tensor" in str(parameter)
        rank = random.choice([1, 1, 1, 2, 2, 0, 3] if is_array else [0] * 20 + [1])
        data[f"a{k}"] = _array(_shape(rank, usual, random), random, random.random() < 0.4)
        arguments.append(random.choice([f"a{k}", f"a{k}", f"a{k} * exp(p)", f"a{k} + k"]))
    call = f"{name}({', '.join(arguments)})"
    if is_density:
        rank = random.choice([1, 1, 2, 0]) if any(map(np.ndim, data.values())) else 0
        if random.random() < 0.5:
            data["x"] = _array(_shape(rank, usual, random), random, random.random() < 0.5)
        limits = random.choice([""] * 6 + ["T(0,)", "T(1, 3)", "T(, p)", "C(1,)", "I(k, 2)"])
        use = f"x ~ {call} {limits}"
    else:
        use = f"x <- {call}"
    seen = random.choice(["", "y ~ dnorm(sum(x), 1)", "y ~ dnorm(sum(x), 1)"])
    return f"model {{\np ~ dnorm(0, 0.25)\nk ~ dpois(0.5)\n{use}\n{seen}\n}}", data | {"y": 1}


# Each word in capitals is replaced by one of its forms. The first of those ends the recursion.
STAN_GRAMMAR = {
    "PROGRAM": """functions {
            real f(real x, int n) { if (n < 1 || x > 2) return x; return f(x + 1, n - 1); } }
        data { int n; vector[n] y; array[n] int g; }
        parameters { real a; real<lower=0> s; vector[3] v; matrix[3, 3] m; }
        model { real r = 0; int k = 1; int i = 2; vector[3] w = v;
          a ~ std_normal(); s ~ exponential(1); v ~ std_normal(); to_vector(m) ~ std_normal();
          TERM
          TERM
          target += -square(tanh(r + sum(w) + k)); }
        generated quantities { real r = 0; int k = poisson_rng(1) + 1; int i = 2; vector[3] w = v;
          STEP }""",
    "TERM": "y ~ normal(REAL, s); ¦ STEP ¦ STEP ¦ STEP ¦ REAL ~ normal(REAL, s) T[REAL, ]; ¦ "
    "INT ~ categorical_logit(VECTOR); ¦ for (j in 1:n) y[j] ~ normal(VECTOR[g[j]] + REAL, 1); ¦ "
    "if (TEST) TERM ¦ target += REAL; ¦ g ~ poisson_log(REAL); ¦ VECTOR ~ multi_normal(v, MATRIX);",
    "STEP": "r += REAL; ¦ k = INT; ¦ w[INT] = REAL; ¦ w = VECTOR; ¦ w[{INT, INT}] = VECTOR[1:2]; ¦ "
    "if (TEST) { STEP } else { STEP } ¦ for (j in INT:INT) { i = j; STEP } ¦ { STEP STEP } ¦ "
    "for (j in 1:40) { r += REAL; if (TEST) break; } ¦ while (k < 3 && TEST) { k += 1; STEP } ¦ "
    'if (TEST) reject("no", REAL); ¦ for (e in VECTOR) { if (TEST) continue; r += e; } ¦ '
    "{ array[INT] real z; z[INT] = REAL; r = z[INT]; } ¦ w[INT:INT] = VECTOR[INT:INT];",
    "TEST": "a > 0 ¦ REAL < REAL ¦ INT == INT ¦ !(TEST) ¦ (TEST && TEST) ¦ (TEST || TEST)",
    "INT": "1 ¦ 2 ¦ 3 ¦ k ¦ k ¦ i ¦ i ¦ (1 + (TEST)) ¦ (INT + INT - 1) ¦ g[INT] ¦ (INT %/% INT) ¦ "
    "(INT % 3) ¦ to_int(REAL) ¦ sort_indices_asc(VECTOR)[INT] ¦ (TEST ? INT : INT)",
    "REAL": "a ¦ s ¦ r ¦ 0.5 ¦ INT ¦ VECTOR[INT] ¦ y[INT] ¦ MATRIX[INT, INT] ¦ (REAL * REAL) ¦ "
    "(REAL / REAL) ¦ log(REAL) ¦ sum(VECTOR) ¦ f(REAL, INT) ¦ (TEST ? REAL : REAL) ¦ max(VECTOR) ¦ "
    "log_sum_exp(VECTOR[INT:]) ¦ determinant(MATRIX)",
    "VECTOR": "v ¦ w ¦ w ¦ (VECTOR * REAL) ¦ MATRIX[:, INT] ¦ (MATRIX * VECTOR) ¦ "
    "softmax(VECTOR) ¦ "
    "VECTOR[{INT, INT, INT}] ¦ [REAL, REAL, 1]' ¦ cumulative_sum(VECTOR) ¦ sort_asc(VECTOR) ¦ "
    "(TEST ? VECTOR : VECTOR) ¦ (MATRIX \\ VECTOR) ¦ rep_vector(REAL, 3)",
    "MATRIX": "m ¦ diag_matrix(exp(VECTOR)) ¦ (MATRIX * MATRIX') ¦ inverse(MATRIX)",
}
BUGS_GRAMMAR = {
    "PROGRAM": """model { a ~ dnorm(0, 1); s ~ dexp(1); k ~ COUNT; q[1:3] ~ ddirch(one[])
        for (j in 1:3) { v[j] ~ dnorm(0, 1); for (l in 1:3) { m[j, l] ~ dnorm(a, 1) } }
        for (i in 1:n) { z[i] ~ COUNT
          d[i] <- REAL
          y[i] ~ DENSITY }
        for (i in 1:2) { u[i] ~ DENSITY } }""",
    "COUNT": "dcat(q[]) ¦ dcat(one[]) ¦ dcat(exp(m[1, ])) ¦ dpois(2) T(1, 3) ¦ dpois(s) T(1,) ¦ "
    "dbin(q[1], 3) ¦ dcat(q[1:2])",
    "DENSITY": "dnorm(d[i], s) ¦ dnorm(REAL + d[i], 1) ¦ dnorm(d[INT], s) ¦ dpois(exp(REAL)) ¦ "
    "dcat(exp(VECTOR)) ¦ dnorm(REAL, 1) T(REAL,) ¦ dnorm(d[i], 1) C(, REAL) ¦ "
    "dbin(q[INT], 3 + INT) ¦ "
    "dunif(REAL - 9, REAL + 9) ¦ dinterval(REAL, VECTOR) ¦ dsum(INT, INT) ¦ dround(REAL, INT)",
    "INT": "1 ¦ 2 ¦ k ¦ k ¦ z[i] ¦ z[i] ¦ g[i] ¦ z[INT] ¦ g[INT] ¦ (1 + step(REAL)) ¦ "
    "round(REAL) ¦ "
    "(INT + INT - 1) ¦ min(INT, 3) ¦ z[max(i - 1, 1)] ¦ ifelse(REAL > 0, INT, INT)",
    "REAL": "a ¦ s ¦ 0.5 ¦ INT ¦ v[INT] ¦ v[INT] ¦ m[INT, INT] ¦ v[REAL] ¦ (REAL * REAL) ¦ "
    "(REAL / REAL) ¦ log(REAL) ¦ sum(VECTOR) ¦ inprod(VECTOR, VECTOR) ¦ ranked(VECTOR, INT) ¦ "
    "sum(v[1:INT]) ¦ mean(y[1:i]) ¦ cut(REAL) ¦ interp.lin(REAL, sort(VECTOR), VECTOR) ¦ "
    "max(VECTOR)",
    "VECTOR": "v[] ¦ q ¦ m[INT, ] ¦ m[, INT] ¦ c(REAL, REAL, 1) ¦ v[z[1:3]] ¦ (m %*% VECTOR) ¦ "
    "sort(VECTOR) ¦ v[order(VECTOR)] ¦ (VECTOR * REAL) ¦ rep(REAL, 3)",
}


def expanded(grammar, word, random, depth=0):
    forms = grammar[word].split(" ¦ ")
    form = random.choice(forms) if random.random() > depth / 6 else forms[0]
    return re.sub(r"[A-Z]{3,}", lambda m: expanded(grammar, m[0], random, depth + 1), form)


def _from_grammar(grammar, random):
    n = random.choice([3, 4, 9, 40])
    y, g = (random.choices([1, 2, 3], k=n) for _ in "yg")
    return expanded(grammar, "PROGRAM", random), {"n": n, "y": y, "g": g, "one": [1, 1, 1]}


def stan_program(random):
    """Branches, loops and subscripts that depend on parameters and on random numbers."""
    return _from_grammar(STAN_GRAMMAR, random)


def bugs_program(random):
    """Subscripts that depend on unknowns, summed out or not."""
    return _from_grammar(BUGS_GRAMMAR, random)


GENERATORS = [stan_call, bugs_call, stan_program, bugs_program]
