"""`lacewing phylogeny` and `lacewing pigments`."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import DATA, Case

import lacewing as lw

VP1, PIGMENTS = DATA / "polyomavirus" / "vp1.faa", DATA / "pigments"
SAMPLES = PIGMENTS / "samples.csv"
PRIOR = {
    "ratios": PIGMENTS / "phytoclass_fitted_ratios.csv",
    "bounds": PIGMENTS / "ratio_bounds.csv",
}


def mutated(random, sequence, letters, rate):
    changed = random.random(len(sequence)) < rate
    return np.where(changed, random.choice(list(letters), len(sequence)), sequence).astype("u1")


def write_fasta(sequences):
    records = [b">taxon%d\n%s\n" % (k, each.tobytes()) for k, each in enumerate(sequences)]
    Path("taxa.fa").write_bytes(b"".join(records))


def write_proteins():
    random, letters = np.random.default_rng(1), b"ACDEFGHIKLMNPQRSTVWY"
    real = [b"".join(record.split(b"\n")[1:]) for record in VP1.read_bytes().split(b">")[1:]]
    write_fasta([mutated(random, np.frombuffer(each, "u1"), letters, 0.03) for each in real * 10])


def write_genomes(length):
    """Each is an earlier one with 2% of its bases drawn again."""
    random = np.random.default_rng(1)
    genomes = [mutated(random, np.zeros(length, "u1"), b"ACGT", 1)]
    while len(genomes) < 1000:
        genomes.append(mutated(random, genomes[random.integers(len(genomes))], b"ACGT", 0.02))
    write_fasta(genomes)


def write_samples():
    samples = pd.concat([pd.read_csv(SAMPLES, index_col="sample")] * 10)
    samples *= np.random.default_rng(1).lognormal(0, 0.1, samples.shape)
    samples.to_csv("samples.csv", index=False)


def tree(name, path, k, **more):
    call = lambda: lw.phylogeny(path, k=k)  # noqa: E731
    return Case(f"phylogeny: {name}", call, ["phylogeny", path, "--k", k], **more)


def shares(name, path, method, **more):
    options = PRIOR | {"method": method, "seed": 1}
    command = ["pigments", path, *(f"--{option}={value}" for option, value in options.items())]
    call = lambda: lw.pigments(path, progress=False, **options)  # noqa: E731
    return Case(f"pigments: {name}, {method}", call, command, needs=SAMPLES, **more)


CASES = [
    tree("114 VP1 proteins", VP1, 5, needs=VP1),
    tree("1,140 proteins", "taxa.fa", 5, needs=VP1, prepare=write_proteins),
    *(
        tree(
            f"1,000 genomes of {length:,} bases, K = {k}",
            "taxa.fa",
            k,
            prepare=partial(write_genomes, length),
            seconds=60,
            gigabytes=2,
        )
        for length, k in [(30_000, 5), (5_000, 15)]
    ),
    *(shares("29 samples", SAMPLES, method) for method in ("least-squares", "bayesian")),
    *(
        shares("290 samples", "samples.csv", method, prepare=write_samples)
        for method in ("least-squares", "bayesian")
    ),
]
