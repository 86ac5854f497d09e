"""Real processes that are killed, interrupted or denied disk space, and then resumed."""

import contextlib
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import lacewing as lw

RUN = "run rates.bug counts.csv --seed 1 --draws 1500 --thin 200"
PATIENCE = 300  # seconds; it only keeps a failure from hanging
# The command, but with a checkpoint after every short batch, so that a kill may meet a write.
EAGER = """import sys
from lacewing.cli import main
from lacewing.model import checkpoint
from lacewing.samplers import ensemble
checkpoint.SHORTEST_WAIT, checkpoint._LONGEST_WAIT, ensemble.BATCH_SECONDS = 0, 0, 0.005
sys.exit(main(sys.argv[1:]))
"""


@contextlib.contextmanager
def started(line, largest_file=resource.RLIM_INFINITY, program=("-c", EAGER)):
    """With -B, since a limit on size would leave Python's cache with half a file."""

    def prepare():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    command, pipe = [sys.executable, "-B", *program, *line.split()], subprocess.PIPE
    with subprocess.Popen(
        command, stdout=pipe, stderr=pipe, text=True, preexec_fn=prepare
    ) as child:
        try:
            yield child
        finally:
            child.kill()


def wait_for(child, name, size):
    path, deadline = Path("fit/lacewing-checkpoint/1", name), time.monotonic() + PATIENCE
    while not (path.exists() and path.stat().st_size >= size):
        assert child.poll() is None and time.monotonic() < deadline, child.stderr.read()
        time.sleep(0.001)


def assert_unbroken(command, line=RUN):
    assert command(f"{line} --out whole").status == 0
    found, expected = lw.open("fit").posterior, lw.open("whole").posterior
    np.testing.assert_equal((found.variables, found.stats), (expected.variables, expected.stats))
    for name in ("summary.csv", "verdict.txt"):
        assert Path("fit", name).read_bytes() == Path("whole", name).read_bytes()
    assert len(list(Path("fit").iterdir())) == 3


def test_kills_before_and_during_sampling(command):
    moments = [(f"{RUN} --out fit", "job", 1), *[("resume fit", "draws", n) for n in (1, 300_000)]]
    for line, name, size in moments:
        with started(line) as child:
            wait_for(child, name, size)
    assert "lacewing resume fit" in command(f"{RUN} --out fit").err
    Path("counts.csv").rename("elsewhere")
    assert command("resume fit").status == 0
    Path("elsewhere").rename("counts.csv")
    assert_unbroken(command)


def test_ctrl_c_says_how_to_resume_and_a_second_process_is_refused(command):
    with started(f"{RUN} --out fit") as child:
        wait_for(child, "draws", 200_000)
        child.send_signal(signal.SIGSTOP)
        refused = command("resume fit")
        child.send_signal(signal.SIGINT)
        child.send_signal(signal.SIGCONT)
        errors = child.communicate(timeout=PATIENCE)[1]
    assert refused.status == 2 and "another run is writing" in refused.err
    assert child.returncode == 130 and "lacewing resume fit" in errors
    assert command("resume fit").status == 0
    assert_unbroken(command)


@pytest.mark.parametrize("program", [("-c", EAGER), ("-m", "lacewing")], ids=["log", "fit.nc"])
def test_a_full_disk_loses_neither_the_run_nor_the_result_that_it_replaces(command, program):
    line = "run rates.bug counts.csv --seed 1 --draws 3000"
    command("run rates.bug counts.csv --draws 10 --out fit")
    earlier = {path: path.read_bytes() for path in Path("fit").iterdir()}
    with started(f"{line} --out fit --overwrite", 400_000, program) as child:
        errors = child.communicate(timeout=PATIENCE)[1]
    assert child.returncode == 2 and "Traceback" not in errors
    assert "File too large" in errors and "lacewing resume fit" in errors
    assert {path: path.read_bytes() for path in earlier} == earlier
    assert command("resume fit").status == 0
    assert_unbroken(command, line)


def test_extending_and_exporting_by_command(command):
    assert command("run rates.bug counts.csv --seed 1 --draws 20 --out fit").status == 3
    assert command("export fit").status == 3
    assert command("resume fit --ess 400").status == 0
    for kind, name in [("coda", "CODAchain4.txt"), ("shareable", "fit.nc")]:
        keep = " --keep p" * (kind == "shareable")
        assert command(f"export fit/fit.nc --format {kind}{keep}").status == 0
        assert Path(f"fit-{kind}", name).exists()
    assert len(Path("fit-csv/draws.csv").read_text().splitlines()) == 81


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("resume absent", "no such file"),
        ("resume .", "no fit.nc and no checkpoint"),
        ("resume counts.csv", "not a Lacewing fit"),
        ("resume fit --draws 0", "whole number"),
        ("resume fit --ess nan", "positive number"),
        ("resume fit --draws 999999999", "limit"),
        ("export fit --monitor pp", "has no pp"),
        ("export fit --keep p", "--format shareable"),
        ("export fit --format shareable --monitor r", "Nothing is left"),
    ],
)
def test_bad_input(command, line, message):
    command("run rates.bug counts.csv --draws 10 --out fit")
    before = sorted(Path().rglob("*"))
    outcome = command(line)
    assert outcome.status == 2 and message in outcome.err
    assert sorted(Path().rglob("*")) == before
