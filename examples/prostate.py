"""Two regressions of log PSA, and whether the data can choose. python prostate.py prostate.csv"""

import sys
from pathlib import Path

import numpy as np

import lacewing as lw

HERE = Path(__file__).parent
if len(sys.argv) != 2:
    sys.exit("Give the path of a table with the columns lpsa, lcavol, lweight and gleason.")
fits = {
    kind: lw.load(HERE / f"prostate_{kind}.stan", sys.argv[1], set="grade=index(gleason)").sample(
        draws=5_000, seed=1
    )
    for kind in ("linear", "varying")
}
folds = np.arange(len(lw.read_table(sys.argv[1]))) % 5
five_fold = {kind: lw.kfold(fit, folds=folds) for kind, fit in fits.items()}
for kind, fit in fits.items():
    print(kind, fit.summary(), lw.waic(fit), lw.loo(fit), five_fold[kind], sep="\n")
print(comparison := lw.compare(fits))

# The intercepts are drawn towards zero, and the slope on lweight makes up for it.
sensitivity = lw.power_scaling(fits["varying"])
print(sensitivity.explain())
