import asyncio
import runpy
from pathlib import Path

import pytest

from lacewing.app import workers
from lacewing.app.problems import Problem
from lacewing.app.workspace import Workspace

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("données 2024.csv", "données 2024.csv"),
        ("../../outside.csv", "outside.csv"),
        ("/abs/outside.csv", "outside.csv"),
        ("C:\\Users\\me\\a.csv", "a.csv"),
        ("..", "upload"),
        ("", "upload"),
        ("--out=x.csv", "out=x.csv"),
        ("a\nb\0.csv", "a_b_.csv"),
        ("NUL.csv", "_NUL.csv"),
        ("Results", "Results-2"),
        ("command.txt", "command-2.txt"),
        ("é" * 300 + ".csv", "é" * 98 + ".csv"),
    ],
)
def test_an_upload_stays_in_its_folder(tmp_path, given, kept):
    workspace = Workspace(tmp_path)
    assert workspace.place_for(given, 0) == workspace.uploads / kept


def test_uploads_never_replace_each_other_and_are_bounded_together(tmp_path):
    workspace = Workspace(tmp_path)
    assert [workspace.place_for(name, 0).name for name in ("a.csv", "A.csv")] == [
        "a.csv",
        "A-2.csv",
    ]
    with pytest.raises(Problem, match="at most"):
        workspace.place_for("b.csv", 10**9)


def test_runs_past_the_limit_wait_their_turn(tmp_path, monkeypatch):
    started, stages = [], []

    async def endless(self, task, *_):
        started.append(task)
        await asyncio.Event().wait()

    async def queue_up():
        pool = workers.Workers(tmp_path)
        runs = [
            asyncio.create_task(pool.run(k, tmp_path, [], lambda stage, *_: stages.append(stage)))
            for k in range(workers.MOST_RUNS + 1)
        ]
        await asyncio.sleep(0)
        assert len(started) == workers.MOST_RUNS and stages[-1].startswith("Waiting")
        runs[0].cancel()
        await asyncio.wait(runs[:1])
        await asyncio.sleep(0)
        assert len(started) == len(runs)

    monkeypatch.setattr(workers.Workers, "_perform", endless)
    asyncio.run(queue_up())


def test_a_confined_worker_lets_libraries_look_at_the_system(tmp_path, monkeypatch):
    """Training voices asks scikit-learn for its thread pools, which reads files under /proc."""
    for module in ("soundfile", "sklearn", "kaldi_native_fbank"):
        pytest.importorskip(module)
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / "conversation.py"), run_name="__main__")
    arguments = {"train": "crowd.wav", "train_segments": "crowd.rttm", "seed": 1}

    async def train():
        pool = workers.Workers(tmp_path)
        try:
            await pool.run("run_analysis", tmp_path, ["speakers", arguments], lambda *_: None)
        finally:
            await pool.close()

    asyncio.run(train())
    assert (tmp_path / "results" / "voices.npz").is_file()
