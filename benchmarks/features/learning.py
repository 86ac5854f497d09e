"""`lacewing classify` and `lacewing speakers`, on their real data and at ten times the size."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import DATA, Case

import lacewing as lw

TABLES, DIGITS = DATA / "two_class", DATA / "spoken_digits"
RATE, PAUSE = 8000, 0.5


def write_tables(name, label, times):
    """Repeats are jittered, so that they are not taken for copies."""
    random = np.random.default_rng(1)
    for part in ("train", "test"):
        table = pd.concat([pd.read_csv(TABLES / f"{name}_{part}.csv")] * times)
        x = table.drop(columns=label)
        x += (times > 1) * random.normal(0, x.std() / 2, x.shape)
        x.assign(**{label: table[label].to_numpy()}).to_csv(f"{part}.csv", index=False)


def write_talk(stem, names=None, digits=5, times=1):
    """The people's runs of so many digits, in random order, as STEM.wav and STEM.rttm."""
    import soundfile

    clips = pd.read_csv(DIGITS / "clips.csv")
    runs = clips.groupby(["speaker", "take", clips["digit"] // digits])
    runs = runs.agg(start=("start", "min"), end=("end", "max")).reset_index()
    names = names or list(clips["speaker"].unique())
    sounds = {name: soundfile.read(DIGITS / f"{name}.flac")[0] for name in names}
    runs = pd.concat([runs[runs["speaker"].isin(names)]] * times).sample(frac=1, random_state=1)
    pieces, lines, at = [], [], 0
    for name, start, end in runs[["speaker", "start", "end"]].to_numpy():
        pieces += [sounds[name][start:end], np.zeros(int(PAUSE * RATE))]
        lines.append(f"SPEAKER {stem} 1 {at} {(end - start) / RATE} <NA> <NA> {name} <NA> <NA>\n")
        at += (end - start) / RATE + PAUSE
    soundfile.write(f"{stem}.wav", np.concatenate(pieces), RATE)
    Path(f"{stem}.rttm").write_text("".join(lines), encoding="utf-8")


def _case(name, function, first, options, prepare, needs):
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    return Case(
        f"{function}: {name}",
        lambda: getattr(lw, function)(first, **options),
        [function, first, *flags],
        prepare,
        needs,
    )


TALK = {"train": "talk.wav", "train_segments": "talk.rttm", "truth": "talk.rttm", "speakers": 6}
CASES = [
    _case(
        f"{name}, {times} times its size" if times > 1 else name,
        "classify",
        "train.csv",
        {"label": label, "test": "test.csv", "seed": 1},
        partial(write_tables, name.lower(), label, times),
        TABLES,
    )
    for name, label in [("Ripley", "group"), ("Pima", "type")]
    for times in (1, 10)
] + [
    _case(
        f"train, split, cluster and score {300 * times:,} digits",
        "speakers",
        "talk.wav",
        TALK | {"seed": 1},
        partial(write_talk, "talk", digits=1, times=times),
        DIGITS,
    )
    for times in (1, 10)
]
