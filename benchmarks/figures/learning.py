"""The measurements behind the defaults of `speakers` and `classify`. It exits 1 on a miss.

python benchmarks/figures/learning.py [speakers classify]
"""

import contextlib
import itertools
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import lacewing as lw
from lacewing.analyses.classify.methods import TREES, TRIAL_TREES
from lacewing.analyses.speakers.merging import CRITERIA

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from features.learning import DIGITS, TABLES, write_talk


def percent_wrong(stem, **options):
    options = {"segments": f"{stem}.rttm", "truth": f"{stem}.rttm", "speakers": 3} | options
    results = {each: lw.speakers(f"{stem}.wav", criterion=each, **options) for each in CRITERIA}
    return {name: 100 * each["errors"]["mislabelled"][0] for name, each in results.items()}


def speakers():
    """Each way of training on three people and labelling the other three."""
    everyone, rows = list(pd.read_csv(DIGITS / "clips.csv")["speaker"].unique()), []
    for seed, heard in enumerate(itertools.combinations(everyone, 3)):
        new = [name for name in everyone if name not in heard]
        write_talk("heard", heard)
        write_talk("fives", new)
        write_talk("ones", new, digits=1)
        for by in ("speaker", "segment"):
            model = lw.speakers(
                train="heard.wav", train_segments="heard.rttm", train_by=by, seed=seed
            )
            model.files["voices.npz"](Path(f"{by}.npz"))
        trials = {
            "by speaker": ("fives", {"voices": "speaker.npz"}),
            "by speaker, split at pauses": ("fives", {"voices": "speaker.npz", "segments": None}),
            "by speaker, single digits": ("ones", {"voices": "speaker.npz"}),
            "by speaker, threshold 0": (
                "fives",
                {"voices": "speaker.npz", "speakers": None, "threshold": 0},
            ),
            "by segment": ("fives", {"voices": "segment.npz"}),
            "untrained": ("fives", {"seed": seed}),
            "untrained, single digits": ("ones", {"seed": seed}),
        }
        rows += [{"trial": k, **percent_wrong(stem, **how)} for k, (stem, how) in trials.items()]
    errors = pd.DataFrame(rows).groupby("trial", sort=False)
    print(
        "Percent of speech mislabelled",
        errors.agg(["mean", "sem", "max"]).round(1).to_string(),
        sep="\n",
    )
    best = errors.mean().idxmin(axis=1)
    return (best["by speaker"], best["untrained"]) == ("bayes-factor", "bayesian")


def classify():
    """Tuning the forest with few trees must cost less than half a point of test accuracy."""
    is_met = True
    for name, label in [("ripley", "group"), ("pima", "type")]:
        train, test = (TABLES / f"{name}_{part}.csv" for part in ("train", "test"))
        accuracy = {}
        for trees in (TRIAL_TREES, TREES):
            with mock.patch("lacewing.analyses.classify.methods.TRIAL_TREES", trees):
                start = time.process_time()
                runs = [
                    lw.classify(train, label=label, test=test, seed=k)["scores"] for k in range(3)
                ]
            accuracy[trees] = np.mean([each["accuracy"][4] for each in runs])
            print(
                f"{name}, tuned with {trees} trees: {(time.process_time() - start) / 3:.1f} CPU s,",
                "errors by seed",
                [each["errors"].tolist() for each in runs],
            )
        is_met &= accuracy[TRIAL_TREES] > accuracy[TREES] - 0.005
    return is_met


if __name__ == "__main__":
    chosen = [
        each for each in (speakers, classify) if each.__name__ in sys.argv or not sys.argv[1:]
    ]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        outcomes = [each() for each in chosen]
    sys.exit(int(not all(outcomes)))
