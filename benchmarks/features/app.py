"""`lacewing serve`. Each case includes the start of a process, which a user's run does not."""

import asyncio
import http.client
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
from timing import EXAMPLES, Case

from lacewing.app.workers import Workers
from lacewing.app.workspace import Outcome, Submission, Workspace

PRIORS = (EXAMPLES / "strongyloides_priors.csv").read_text()


def first_page():
    command = [sys.executable, "-m", "lacewing", "serve", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = http.client.HTTPConnection(urlsplit(server.stdout.readline().split()[-1]).netloc)
            link.request("GET", "/")
            assert b"Your data" in link.getresponse().read()
        finally:
            server.terminate()


async def preview_run_and_zip(table, times=1):
    workers, workspace = Workers(Path.cwd()), Workspace(Path.cwd())
    arguments = {"table": "table.csv", "tests": ["stool", "serology"], "priors": "priors.csv"}
    files = {"table.csv": table.read_text(), "priors.csv": PRIORS}
    try:
        for _ in range(times):
            folder = workspace.stage(Submission(arguments, files))
            await workers.look("preview", folder, ["table.csv"])
            job = ["prevalence", arguments]
            answer = await workers.run("run_analysis", folder, job, lambda *_: None)
            assert answer["trusted"]
            Outcome(folder, list(files), **answer).archive()
    finally:
        await workers.close()


def strongyloides(times):
    return lambda: asyncio.run(preview_run_and_zip(EXAMPLES / "strongyloides.csv", times))


def write_people():
    patterns = pd.read_csv(EXAMPLES / "strongyloides.csv")
    shares = patterns["count"] / patterns["count"].sum()
    rows = np.random.default_rng(1).choice(len(patterns), 1_000_000, p=shares)
    patterns.loc[rows, ["stool", "serology"]].to_csv("people.csv", index=False)


CASES = [
    Case("app: start to first page", first_page),
    Case("app: Strongyloides, preview to zip", strongyloides(1)),
    Case("app: the same 11 times on one worker", strongyloides(11)),
    Case(
        "app: 1,000,000 people, preview to zip",
        lambda: asyncio.run(preview_run_and_zip(Path("people.csv"))),
        prepare=write_people,
    ),
]
