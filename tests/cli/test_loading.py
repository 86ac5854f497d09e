"""A plain run loads only what it needs."""

import subprocess
import sys

SCRIPT = """
import sys
import lacewing as lw
from lacewing.bugs.registry import DISTRIBUTIONS, FUNCTIONS

lw.Model("model { m ~ dnorm(0, 1); y ~ dpois(exp(m)) }", {"y": 1})
spared = "bugs.library distributions.multivariate data.r_text stan.front_end explanation".split()
assert not [name for name in spared if f"lacewing.{name}" in sys.modules]

# A later meaning of a common name would never be looked for.
common = [(entries, len(entries)) for entries in (*DISTRIBUTIONS.values(), *FUNCTIONS.values())]
lw.Model("model { m ~ dnorm(0, 1); p <- pnorm(m, 0, 1) }")
assert all(len(entries) == count for entries, count in common)
"""


def test_rare_names_load_on_demand():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
