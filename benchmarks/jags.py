"""Times JAGS on a case, through R and rjags."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from native import CHAINS


def is_installed():
    command = ["Rscript", "-e", "library(rjags)"]
    return shutil.which("Rscript") and not subprocess.run(command, capture_output=True).returncode


def _r_list(values):
    items = []
    for name, value in values.items():
        array = np.asarray(value, float)
        text = f"c({', '.join(map(repr, array.ravel('F').tolist()))})".replace("nan", "NA")
        items.append(
            f"{name} = array({text}, c{array.shape})" if array.ndim > 1 else f"{name} = {text}"
        )
    return "list(" + ",\n".join(items) + ")\n"


def fit(case, draws, glm):
    """CPU seconds from text to draws, and the draws as (chain, draw, quantity)."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "data.R").write_text(_r_list(case.data))
        Path(folder, "inits.R").write_text(_r_list(case.jags_inits))
        script, module = Path(__file__).with_suffix(".R"), "glm" if glm else "bugs"
        arguments = [script, case.program, folder, CHAINS, draws, module, *case.monitor]
        subprocess.run(["Rscript", *map(str, arguments)], check=True)
        written = np.fromfile(Path(folder, "draws.bin"))
    return written[0], written[1:].reshape(CHAINS, draws, -1, order="F")
