"""What only a real process shows: cores, imports, terminals and signals."""

import contextlib
import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

RUN = ["run", "rates.bug", "counts.csv", "--seed", "1"]
ENDLESS = [*RUN, "--draws", "1000", "--thin", "10000000"]
PATIENCE = 300  # seconds; it only keeps a failure from hanging

# Random effects, states that are summed out and drawn back, and a simulated node.
MIXED = """model {
  sd ~ dunif(0, 3)
  for (i in 1:N) {
    e[i] ~ dnorm(0, pow(sd, -2))
    z[i] ~ dbern(0.8)
    r[i] ~ dbin(z[i] * ilogit(e[i]) + (1 - z[i]) * 0.1, n[i])
    again[i] ~ dbin(ilogit(e[i]), n[i])
  }
  total <- sum(z[])
}"""


def python(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)


def test_the_draws_do_not_depend_on_the_number_of_cores():
    if not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cores, and a way to withhold one")
    from lacewing.posterior import read_fit

    Path("rates.bug").write_text(MIXED)
    draws = []
    for count in (1, 2):
        cores = sorted(os.sched_getaffinity(0))[:count]
        script = f"import os; os.sched_setaffinity(0, {cores}); import lacewing.cli as c; c.main()"
        python("-c", script, *RUN, "--ess", "5000", "--out", str(count))
        variables = read_fit(f"{count}/fit.nc").variables
        draws.append({name: values.tobytes() for name, values in variables.items()})
    assert draws[0] == draws[1]
    assert set(draws[0]) == {"again", "e", "sd", "total"}


def test_a_warm_run_imports_no_slow_library():
    for _ in ("fills the code cache", "uses it"):
        result = python("-X", "importtime", "-m", "lacewing", *RUN)
    assert result.returncode == 0
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"pandas", "xarray", "scipy", "numba", "rich"}


def test_the_exit_status_reaches_the_shell():
    refused = python("-m", "lacewing", "run", "absent.bug")
    assert refused.returncode == 2
    assert "absent.bug" in refused.stderr and "Traceback" not in refused.stderr
    assert python("-m", "lacewing", *RUN, "--draws", "10").returncode == 3


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_output_that_cannot_be_printed(folder):
    def run(out, **streams):
        command = [sys.executable, "-m", "lacewing", *RUN, "--out", out]
        ended = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, **streams)
        assert (folder / out / "summary.csv").exists()
        return ended

    reader, writer = os.pipe()
    os.close(reader)
    assert run("closed", stdout=writer, stderr=writer).returncode == 0
    os.close(writer)
    with Path("/dev/full").open("w") as full:
        ended = run("full", stdout=full, stderr=subprocess.PIPE)
    assert (ended.returncode, b"No space left" in ended.stderr) == (2, True)
    assert b"Results are in caf\\xe9 " in run("café", capture_output=True).stderr


@contextlib.contextmanager
def in_terminal(*arguments):
    """The process, and a function that reads its screen up to some text, or to the end."""
    ours, theirs = pytest.importorskip("pty", reason="needs a pseudo-terminal").openpty()
    # A test run that is itself in the background would pass on its deafness to Ctrl-C.
    child = subprocess.Popen(
        [sys.executable, *arguments],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "100"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(theirs)

    def read(until=None):
        screen = b""
        with contextlib.suppress(OSError):  # how Linux reports the end
            while not (until and until in screen) and select.select([ours], [], [], PATIENCE)[0]:
                if not (chunk := os.read(ours, 4096)):
                    break
                screen += chunk
        return screen

    try:
        yield child, read
    finally:
        child.kill()
        child.wait()
        os.close(ours)


def test_a_terminal_shows_progress_and_ctrl_c_stops_the_run(folder):
    with in_terminal("-m", "lacewing", *ENDLESS) as (child, read):
        assert b"/10000000000" in read(until=b"/10000000000")
        child.send_signal(signal.SIGINT)
        screen = read()
        assert child.wait(PATIENCE) == 130
    assert b"Interrupted." in screen and b"Traceback" not in screen
    assert b"\x1b[?25h" in screen, "the cursor was left hidden"
    assert [path.name for path in (folder / "rates-fit").iterdir()] == ["lacewing-checkpoint"]


@pytest.mark.parametrize("progress", [True, False])
def test_progress_can_be_turned_off(progress):
    script = (
        "import lacewing as lw, lacewing.model.progress as p; p._QUIET_SECONDS = 0\n"
        f"lw.load('rates.bug', 'counts.csv').sample(seed=1, progress={progress})"
    )
    with in_terminal("-c", script) as (child, read):
        assert (b"Warming up" in read()) == progress
        assert child.wait(PATIENCE) == 0
