"""The options that analyses share. A function takes one set as `**options: Unpack[...]`."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, TypedDict

import pandas as pd

from lacewing.analyses.fields import Assignments, Field, Flag, Folder, Number
from lacewing.data import Table

PathInput = str | os.PathLike[str]
TableInput = PathInput | Mapping[str, Any] | pd.DataFrame | Table


class Saving(TypedDict, total=False):
    """`@analysis` acts on `out` and `overwrite`, so the function need not."""

    out: Annotated[PathInput, Folder("by default, a new folder named after the input")]
    overwrite: Annotated[bool, Flag("replace an earlier result in DIR")]
    progress: Annotated[Any, Field("whether to show progress, or a function to report it to")]


class Seeded(Saving, total=False):
    """`@analysis` chooses a seed if none is given."""

    seed: Annotated[
        int, Number("the same seed gives the same answer", whole=True, least=0, advanced=True)
    ]


class Modelled(Saving, total=False):
    prior: Annotated[Mapping[str, str], Assignments("replace a prior: 'sigma=cauchy(0,10)'")]
    show_model: Annotated[bool, Flag("print the program, and fit nothing")]


class Sampling(Seeded, Modelled, total=False):
    chains: Annotated[int, Number("default 4", whole=True, least=1, advanced=True)]
    draws: Annotated[
        int,
        Number("for each chain; by default until converged", whole=True, least=1, advanced=True),
    ]
    ess: Annotated[float, Number("effective draws needed; default 400", above=0, advanced=True)]
    target_accept: Annotated[
        float, Number("0.8 or above, raised after divergences", above=0, below=1, advanced=True)
    ]
    resume: Annotated[bool, Flag("carry on this analysis, which was stopped, in DIR")]
    executor: Annotated[Any, Field("where many fits run; by default, on threads")]
