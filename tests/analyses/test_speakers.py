import contextlib
import itertools
import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, signal, stats
from shared_data import shared

import lacewing as lw
from lacewing.analyses.speakers.audio import Recording
from lacewing.analyses.speakers.eigenvoices import Voices, improved, read_voices, train_voices
from lacewing.analyses.speakers.merging import CRITERIA, Clusters, cut, log_evidence, merge_all
from lacewing.analyses.speakers.segments import Segment, read_rttm, score

soundfile = pytest.importorskip("soundfile")
for module in ("kaldi_native_fbank", "sklearn", "pyannote.metrics"):
    pytest.importorskip(module)

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    with contextlib.chdir(folder := tmp_path_factory.mktemp("speech")):
        runpy.run_path(str(ROOT / "examples/conversation.py"), run_name="__main__")
        trained = lw.speakers(train="crowd.wav", train_segments="crowd.rttm", seed=1)
        trained.files["voices.npz"](folder / "voices.npz")
    return folder


@pytest.fixture
def talk(simulated, command):
    shutil.copytree(simulated, ".", dirs_exist_ok=True)
    return command


def label(recording="panel.wav", **options):
    usual = {"voices": "voices.npz", "speakers": 3, "truth": "panel.rttm"}
    return lw.speakers(recording, **usual | options)


def test_the_documented_commands_label_unheard_voices(talk):
    page = (ROOT / "docs/speakers.md").read_text("utf-8")
    for line in re.findall(r"^lacewing (speakers .*)", page, re.MULTILINE):
        status, out, _ = talk(line)
        assert status == 0
    assert "0.0% of the speech has the wrong speaker" in out and "only 16 people" in out
    found, truth = (
        read_rttm(p, ["panel"], True, [])[0] for p in ("panel/speakers.rttm", "panel.rttm")
    )
    assert "".join("abc"[int(each.speaker[-1]) - 1] for each in found) == "abacbcabccab"
    np.testing.assert_allclose([s[:2] for s in found], [s[:2] for s in truth], atol=0.021)
    assert list(pd.read_csv("panel/merges.csv")["groups_left"]) == list(range(11, 0, -1))
    with np.load("model/voices.npz", allow_pickle=False) as stored:
        assert stored["eigenvoices"].shape == (16, 19, 10)


def test_a_threshold_stops_where_the_score_falls(talk):
    scores = label()["merges"]["score"]
    assert len(label(speakers=None, threshold=scores[-3:-1].mean())["speakers"]) == 3
    assert len(label(speakers=None, threshold=1e9)["speakers"]) == 12


@pytest.mark.parametrize("name", ["my talk.flac", "talk.mp3"])
def test_other_rates_channels_and_loudness(talk, name):
    sound = signal.resample_poly(soundfile.read("panel.wav")[0], 44_100, 8000)
    soundfile.write(name, np.c_[0 * sound, sound / 2], 44_100)
    result = label(name)
    assert result["errors"]["mislabelled"][0] == 0 and len(result["segments"]) == 12
    result.files["speakers.rttm"](Path("found.rttm"))
    assert {len(line.split()) for line in Path("found.rttm").read_text().splitlines()} == {10}


def test_training_on_a_file_for_each_person(talk):
    sound, rate = soundfile.read("panel.wav")
    for turn in read_rttm("panel.rttm", ["panel"], True, [])[0]:
        Path(turn.speaker).mkdir(exist_ok=True)
        stretch = sound[int((turn.start - 0.4) * rate) : int(turn.end * rate)]
        soundfile.write(f"{turn.speaker}/1.wav", stretch, rate)
    result = label(voices=None, train=[f"{name}/1.wav" for name in "abc"], components=4, seed=1)
    assert "from 3 people" in result.findings[2] and result["errors"]["mislabelled"][0] == 0


def test_pauses_of_digital_silence_and_a_silent_segment(talk):
    noise = np.random.default_rng(1).normal(0, 0.1, 8000)
    gap = np.zeros(1600)
    soundfile.write("a.wav", np.r_[noise, gap, noise, gap, gap, noise / 30], 8000)
    assert [s[:2] for s in Recording("a.wav").split_at_pauses(0.3)] == [(0, 2.2), (2.6, 3.6)]
    assert len(Recording("a.wav").split_at_pauses(0.2)) == 3
    Path("a.rttm").write_text(";; note\nSPEAKER a 1 0 1\n\nSPEAKER a 1 1 .2\nSPEAKER a 1 2 .01\n")
    result = lw.speakers("a.wav", segments="a.rttm", speakers=1, out="out")
    assert len(result["segments"]) == 1 and "(2)" in result.notes[0] and result.cautioned


def test_the_score_matches_names_one_to_one():
    truth = [Segment(0, 6, "a"), Segment(6, 10, "b")]
    found = [Segment(1, 4, "b"), Segment(4, 6, "z"), Segment(6, 12, "a")]
    wanted = {"mislabelled": 0.2, "missed": 0.1, "false_alarm": 0.2, "diarization_error": 0.5}
    assert score(truth, found) == pytest.approx(wanted)


def test_the_criteria_against_normal_densities():
    """With one component, a segment's frames are jointly normal."""
    random = np.random.default_rng(1)
    mean, sd, v = random.normal(size=3), random.uniform(1, 2, 3), random.normal(size=(3, 2))
    voices = Voices(np.ones(1), mean[None], sd[None] ** 2, (v / sd[:, None])[None], 8000, 2)
    a, b = random.normal(size=(4, 3)), random.normal(1, size=(7, 3))

    def covariance(x):
        return np.kron(np.eye(len(x)), np.diag(sd**2)) + np.tile(v @ v.T, (len(x), len(x)))

    def background(x):
        return stats.norm.logpdf(x, mean, sd).sum()

    def g(x):
        return stats.multivariate_normal.logpdf((x - mean).ravel(), cov=covariance(x)) - background(
            x
        )

    def as_voice_of(x, other):
        y = np.tile(v.T, len(other)) @ np.linalg.solve(covariance(other), (other - mean).ravel())
        return (background(x - v @ y) - background(x)) / len(x)

    counts, sums = voices.statistics([a, b])
    clusters, joint = Clusters(*voices.evidence(counts, sums), counts.sum(1)), g(np.r_[a, b])
    assert [each(clusters, 0, np.array([1]))[0] for each in CRITERIA.values()] == pytest.approx(
        [
            (joint - g(b)) / 4 + (joint - g(a)) / 7,
            as_voice_of(a, b) + as_voice_of(b, a),
            (joint - g(a) - g(b)) * (1 / 4 + 1 / 7),
        ]
    )


def test_each_round_of_training_raises_the_evidence():
    random = np.random.default_rng(1)
    groups = [random.normal(random.normal(size=19), size=(50, 19)) for _ in range(12)]
    voices, totals = train_voices(groups, 8000, 12, 2, 3, seed=1), []
    voices.eigenvoices[:] = random.normal(size=(2, 19, 3))
    statistics = voices.statistics(groups)
    for _ in range(10):
        totals.append(log_evidence(*voices.evidence(*statistics)).sum())
        voices = improved(voices, *statistics)
    assert (np.diff(totals) > 0).all()


@pytest.mark.parametrize("criterion", CRITERIA)
def test_merging_agrees_with_a_search_of_every_pair(criterion):
    random = np.random.default_rng(1)
    roots, frames = random.normal(size=(15, 3, 3)), random.uniform(5, 50, 15)
    given = roots @ roots.mT, 3 * random.normal(size=(15, 3)), frames
    slow, left = Clusters(*given), list(range(15))
    for kept, absorbed, value in merge_all(Clusters(*given), criterion):
        pairs = itertools.combinations(left, 2)
        best = max((CRITERIA[criterion](slow, i, np.array([j]))[0], i, j) for i, j in pairs)
        assert (value, kept, absorbed) == pytest.approx(best)
        slow.merge(kept, absorbed)
        left.remove(absorbed)
    assert left == [0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "give a recording"),
        ("panel.wav", "say how many people"),
        ("panel.wav --speakers 13", "fewer segments of speech (12) than speakers (13)"),
        ("panel.rttm --speakers 2", "cannot be read as sound"),
        ("absent.wav --speakers 2", "absent.wav: The file cannot be read"),
        ("silent.wav --speakers 2", "is silent"),
        ("hiss.wav --speakers 2", "No speech stands out"),
        ("panel.wav --speakers 2 --segments crowd.rttm", "line 13: this ends at 28.161 s"),
        ("panel.wav --speakers 2 --segments panel.wav", "not a text file"),
        ("panel.wav --speakers 2 --segments comma.rttm", 'line 1: the start is "0,5"'),
        ("panel.wav --speakers 2 --truth bare.rttm", "must name the speaker"),
        ("panel.wav --speakers 2 --voices panel.wav", "not a voice model"),
        ("panel.wav --speakers 2 --voices objects.npz", "not a voice model"),
        ("panel.wav --speakers 2 --voices wide.npz", "model needs 16,000"),
        ("panel.wav --speakers 2 --voices voices.npz --rank 3", "trained already"),
        ("--train crowd.wav", "two or more people"),
        ("--train crowd.wav --train panel.wav --train-segments crowd.rttm", "recording panel"),
        ("--train panel.wav --train-segments panel.rttm --components 512", "need 51.2 s"),
    ],
)
def test_mistakes(talk, line, message):
    soundfile.write("silent.wav", np.zeros(8000), 8000)
    soundfile.write("hiss.wav", np.random.default_rng(1).normal(0, 0.1, 8000), 8000)
    Path("comma.rttm").write_text("SPEAKER panel 1 0,5 1 <NA> <NA> a <NA> <NA>")
    Path("bare.rttm").write_text("SPEAKER panel 1 0.5 1")
    arrays = vars(read_voices("voices.npz"))
    np.savez("objects.npz", **arrays | {"weights": arrays["weights"].astype(object)})
    np.savez("wide.npz", **arrays | {"rate": 16_000})
    status, _, err = talk(f"speakers {line} --out out")
    assert status == 2 and message in err and not Path("out").exists()


@pytest.fixture(scope="module")
def digits():
    """Single digits and runs of five, each with its frames."""
    ones = pd.read_csv(shared("data/spoken_digits/clips.csv"))
    runs = ones.groupby(["speaker", "take", ones["digit"] // 5])
    fives = runs.agg(start=("start", "min"), end=("end", "max")).reset_index()
    for table in (ones, fives):
        table["frames"] = [
            frames
            for name, rows in table.groupby("speaker")
            for frames in Recording(shared(f"data/spoken_digits/{name}.flac")).cepstra(
                [Segment(*times) for times in rows[["start", "end"]].to_numpy() / 8000], 8000
            )
        ]
    return ones, fives


def percent_wrong(voices, table):
    counts, sums = voices.statistics(list(table["frames"]))
    found = []
    for criterion in CRITERIA:
        merges = merge_all(Clusters(*voices.evidence(counts, sums), counts.sum(1)), criterion)
        true, names = pd.factorize(table["speaker"])
        time = np.zeros((len(names), len(names)))
        np.add.at(time, (true, cut(merges, len(names))), counts.sum(axis=1))
        found.append(100 - 100 * time[optimize.linear_sum_assignment(-time)].sum() / time.sum())
    return found


def test_the_error_on_voices_heard_in_training(digits):
    ones, fives = digits
    groups = [np.vstack(list(x)) for _, x in ones.query("take < 2").groupby("speaker")["frames"]]
    models = [train_voices(groups, 8000, 6, 16, 5, seed) for seed in range(3)]
    assert [percent_wrong(each, fives.query("take >= 2")) for each in models] == [[0, 0, 0]] * 3
    single = np.array([percent_wrong(each, ones.query("take >= 2")) for each in models])
    assert list(single.min(axis=0)) == pytest.approx([2.7, 4.4, 3.6], abs=0.1)
    assert list(single.max(axis=0)) == pytest.approx([4.8, 18.3, 6.3], abs=0.1)


def test_the_error_on_new_voices(digits):
    fives, errors = digits[1], []
    for names in itertools.combinations(fives["speaker"].unique(), 3):
        is_heard = fives["speaker"].isin(names)
        voices = train_voices(list(fives["frames"][is_heard]), 8000, 3, 16, 10, seed=0)
        errors.append(percent_wrong(voices, fives[~is_heard]))
    assert list(np.mean(errors, axis=0)) == pytest.approx([37, 28, 26], abs=0.5)


def test_rttm_as_corpora_have_it(tmp_path):
    lines = [
        ";; NIST's nine fields, and a turn of no length",
        "SPKR-INFO other 1 <NA> <NA> <NA> adult_female anna <NA>",
        "SPEAKER\tother\t1\t2.5\t1\t<NA>\t<NA>\tanna\t<NA>",
        "SPEAKER other 1 4 0.000 <NA> <NA> ben <NA> <NA>",
    ]
    (tmp_path / "a.rttm").write_text("\r\n".join(lines))
    (found,) = read_rttm(tmp_path / "a.rttm", ["panel"], True, notes := [])
    assert [each[:3] for each in found] == [(2.5, 3.5, "anna")]
    assert "is about other, which was taken to be panel" in notes[0]
