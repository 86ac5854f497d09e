"""Is any hospital's death rate unusual? python hospitals.py [TABLE with columns r and n]"""

import sys
from pathlib import Path

import lacewing as lw

HERE = Path(__file__).parent
data = sys.argv[1] if sys.argv[1:] else HERE / "hospitals.csv"
fits = {
    kind: lw.load(HERE / f"hospitals_{kind}.bug", data).sample(draws=10_000, seed=1)
    for kind in ("random", "fixed")
}
print(fits["random"].summary().loc[["mu", "sigma"]])

# A rate that was fitted to the very count being checked gives a mid p-value near 0.5. The
# sharper test asks whether a new hospital, from the same population, could have had that count.
table = lw.mid_p(fits["random"], fresh=True)[["observed", "mid_p"]]
table = table.rename(columns={"mid_p": "mid_p_new"})
for kind, fit in fits.items():
    table[f"theta_{kind}"] = fit["theta"].mean(axis=(0, 1))
    table[f"mid_p_{kind}"] = lw.mid_p(fit)["mid_p"]
print(table.round(3).to_string())
print(comparison := lw.compare(fits))
