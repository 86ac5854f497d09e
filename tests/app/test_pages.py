"""The app as a person at a browser meets it."""

import shlex
import signal
import zipfile

import numpy as np
import pandas as pd
import psutil
import pytest
from browser import console_errors, requests
from scipy import special
from served import User, eventually, is_running, serving

from lacewing.analyses.registry import ANALYSES
from lacewing.cli.main import main

MOST_LETTERS = pytest.importorskip("lacewing.app.controls").MOST_LETTERS
MARKUP = "<img src=x onerror=alert(1)>"
COIN = "model {\n  p ~ dbeta(1, 1)\n  y ~ dbin(p, n)\n}"
STRONGYLOIDES = {
    "sensitivity[stool]": (4.44, 13.31),
    "specificity[stool]": (71.25, 3.75),
    "sensitivity[serology]": (21.96, 5.49),
    "specificity[serology]": (4.1, 1.76),
}


def downloaded(user, path):
    user.shown(f'a[href$="/{path.name}"]')[0].send_keys("\n")  # a script may download only once
    eventually(lambda: path.exists() and path.stat().st_size)
    return path


def repeated_summary(user, archive, folder, monkeypatch):
    """The summary in the zip, having checked that its command gives the very same."""
    with zipfile.ZipFile(downloaded(user, archive)) as unzipped:
        unzipped.extractall(folder)
    monkeypatch.chdir(folder)
    command = (folder / "command.txt").read_text().strip()
    assert command == user.text(".command")
    assert main([*shlex.split(command)[1:], "--out", "again"]) == 0
    saved, again = (folder / name / "summary.csv" for name in ("results", "again"))
    assert saved.read_text() == again.read_text()
    return pd.read_csv(saved, index_col="name")


def prevalence_by_weighted_prior_draws():
    random, size = np.random.default_rng(1), 500_000
    se1, sp1, se2, sp2 = (random.beta(a, b, size) for a, b in STRONGYLOIDES.values())
    p = random.random(size)
    log_weights = sum(
        count * np.log(p * ill1 * ill2 + (1 - p) * well1 * well2)
        for (ill1, well1), counts in [((se1, 1 - sp1), (38, 2)), ((1 - se1, sp1), (87, 35))]
        for (ill2, well2), count in zip([(se2, 1 - sp2), (1 - se2, sp2)], counts, strict=True)
    )
    return special.softmax(log_weights) @ p


def test_from_an_empty_form_to_a_downloaded_report(user, downloads, tmp_path, monkeypatch):
    requests(user.browser), console_errors(user.browser)  # those of earlier tests
    user.open("/")
    user.press("Run")
    user.problem("two-by-two", "this count is missing")
    user.type("two-by-two", "stool", "serology", "38", "2", "87", "35")
    user.reads(".rank", "2 informative priors")

    user.type("sensitivity[stool]", "0.05 to 45")
    user.press("Run")
    assert "write 45%" in user.problem("sensitivity[stool]", "not a probability")
    typed = [box.get_attribute("value") for box in user.boxes("two-by-two")]
    assert typed == ["stool", "serology", "38", "2", "87", "35"]

    user.type("sensitivity[stool]", "5% to 45%")
    user.reads('[data-field="sensitivity[stool]"] .rule', "by matching quantiles")
    assert user.shown('[data-field="sensitivity[stool]"] svg polyline')
    assert not user.text(".problem")
    for name, (a, b) in STRONGYLOIDES.items():
        user.type(name, f"beta({a}, {b})")
    user.press("Advanced options")
    user.type("seed", "1")
    user.run()

    assert "Among 162 people" in user.report()
    assert user.all("iframe")[0].get_dom_attribute("sandbox") == ""
    report = downloaded(user, downloads / "prevalence-report.html").read_text()
    assert "lacewing prevalence typed-table.csv --tests stool,serology" in report
    assert str(user.server.temporary) not in report
    summary = repeated_summary(user, downloads / "prevalence.zip", tmp_path, monkeypatch)
    assert summary["mean"]["prevalence"] == pytest.approx(
        prevalence_by_weighted_prior_draws(), abs=0.012
    )
    assert all(url.startswith(user.server.address) for url in requests(user.browser))
    assert not [error for error in console_errors(user.browser) if "beforeunload" not in error]


def test_a_bad_file_is_explained_beside_its_field_and_can_be_corrected(user, tmp_path):
    table, priors = tmp_path / "my survey.csv", tmp_path / "priors.csv"
    user.open("/")
    user.press("Upload a file")
    table.write_bytes(b"%PDF-1.4")
    user.upload("table", table)
    user.problem("table", "my survey.csv: This is a PDF")

    table.write_text(f"stool,{MARKUP},count\n1,1,38\n1,0,2\nmaybe,1,87\n0,0,35\n")
    user.upload("table", table)
    user.reads(".preview", MARKUP)
    user.pick("tests", "stool", MARKUP)
    user.pick("count", "count")
    user.type("sensitivity[stool]", "5% to 45%")
    user.press("Run")
    assert user.problem("table", "maybe").startswith("my survey.csv, line 4, column stool:")

    table.write_text(table.read_text().replace("maybe", "0"))
    user.upload("table", table)
    priors.write_text("test,quantity,a,b\nstool,specificity,71.25,3.75\n")
    user.upload("priors", priors)
    user.reads('[data-field="specificity[stool]"] .rule', "Beta(71.25, 3.75)")
    user.reload()
    user.reads(".preview", MARKUP)
    user.run()
    user.reload()
    assert "5% to 45%" in user.reads(".command", "--priors priors.csv")
    assert MARKUP in user.report()
    assert not user.all("img")

    assert "my survey.csv" in user.server.files()
    user.open("/cluster")
    eventually(lambda: "my survey.csv" not in user.server.files())


def test_a_pasted_program(user, downloads, tmp_path, monkeypatch):
    user.open("/model")
    user.paste("program", COIN.replace("dbin", "dbinn"))
    user.paste("pasted data", "list(y = 7,\n n = oops)")
    user.press("Run")
    user.problem("pasted data", "Line 2")
    user.paste("pasted data", "list(y = 7)".ljust(MOST_LETTERS + 1))
    user.press("Run")
    user.problem("pasted data", "Upload a file instead")

    user.paste("pasted data", "list(y = 7)")
    (trials := tmp_path / "-trials.json").write_text('{"n": 20}')
    user.upload("data", trials)
    user.reads(".files", "trials.json")
    user.press("Run")
    assert user.problem("program", "dbinn").startswith("Line 3")

    user.paste("program", COIN)
    user.press("Advanced options")
    user.type("seed", "1")
    user.run()
    summary = repeated_summary(user, downloads / "model.zip", tmp_path, monkeypatch)
    assert summary["mean"]["p"] == pytest.approx(8 / 22, abs=0.015)


def test_a_pasted_program_reads_no_file(user, tmp_path):
    (private := tmp_path / "private.stan").write_text("confidential_words;")
    user.open("/model")
    user.paste("program", f"parameters {{ real x; }}\nmodel {{\n#include {private}\n}}")
    user.press("Run")
    user.problem("program", "Line 3: A pasted program cannot include a file")

    user.paste("program", COIN)
    user.paste("pasted data", str(private))
    user.press("Run")
    eventually(lambda: "include" not in (text := user.text(".problem")) and text)
    assert "confidential" not in user.text("body")


def workers_of_a_long_run(user):
    user.open("/model")
    user.paste("program", COIN)
    user.paste("pasted data", "list(y = 7, n = 20)")
    user.press("Advanced options")
    user.type("thin", "1000000")
    user.type("draws", "1000")
    user.press("Run")
    user.reads(".status", "Sampling")
    return user.server.workers()


def test_cancel_kills_the_process(user):
    working = workers_of_a_long_run(user)
    user.press("Cancel")
    user.reads(".status", "Cancelled")
    assert working and not any(map(is_running, working))
    eventually(lambda: not user.server.files())
    assert user.boxes("program")[0].get_attribute("value") == COIN


def test_the_browser_asks_before_it_discards_an_edited_form(user):
    asks = "return !dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    user.open("/cluster")
    assert not user.browser.execute_script(asks)
    user.type("observed", "10")
    assert user.browser.execute_script(asks)


def test_a_reload_keeps_the_run(user):
    working = workers_of_a_long_run(user)
    assert working[0].rlimit(psutil.RLIMIT_DATA)[0] in range(psutil.virtual_memory().total)
    user.reload()
    user.reads(".status", "Sampling")
    assert user.boxes("program")[0].get_attribute("value") == COIN
    assert user.boxes("draws")[0].get_attribute("value") == "1000"
    user.press("Cancel")
    user.reads(".status", "Cancelled")
    assert not any(map(is_running, working))


def test_leaving_the_page_kills_the_process(user):
    working = workers_of_a_long_run(user)
    user.open("/cluster")
    assert working and eventually(lambda: not any(map(is_running, working)))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_server(user, tmp_path, capfd, stop):
    with serving(tmp_path) as server:
        working = workers_of_a_long_run(User(user.browser, server))
        (folder,) = server.temporary.iterdir()
        assert folder.stat().st_mode & 0o077 == 0
        server.process.send_signal(stop)
        assert server.process.wait() in (0, -signal.SIGKILL)
        assert working and eventually(lambda: not any(map(is_running, working)))
    user.browser.get("about:blank")
    assert [path.name for path in tmp_path.rglob("*")] == ["temporary"]
    assert "Traceback" not in capfd.readouterr().err


def test_a_new_analysis_gets_a_working_form(user, tmp_path):
    files = {"a.txt": "one ", "b.txt": "two ", "x.shp": "", "x.dbf": "its attributes"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"u": [1, 2], "k": 0}).to_excel(book, sheet_name="Old", index=False)
        pd.DataFrame({"v": [20, 22], "k": 0}).to_excel(book, sheet_name="New", index=False)
    user.open("/inventory")
    user.upload("texts", tmp_path / "a.txt", tmp_path / "b.txt")
    user.upload("shapes", tmp_path / "x.dbf", tmp_path / "x.shp")
    user.upload("book", tmp_path / "book.xlsx")
    user.problem("book", "Old and New")
    user.shown('[data-field="book"] input[type=text]')[0].send_keys("New")
    user.reads(".preview", "22")
    user.pick("column", "v")
    user.press("Advanced options")
    user.type("times", "0")
    user.press("Advanced options")
    user.press("Run")
    user.problem("times", "This must be at least 1")
    user.type("times", "2")
    user.run()
    report = user.report()
    for finding in ("one one", "two two", "x.shp with its attributes", "total 42"):
        assert finding in report


def test_a_shapefile_never_borrows_a_part_from_another_field(user, tmp_path):
    for name in ("x.shp", "x.dbf"):
        (tmp_path / name).write_text("any")
    user.open("/inventory")
    user.upload("texts", tmp_path / "x.dbf")
    user.reads(".files", "x.dbf")
    user.upload("shapes", tmp_path / "x.dbf", tmp_path / "x.shp")
    user.reads(".files", "x-2.dbf")
    user.reads(".files", "x.shp")
    eventually(lambda: user.press("Run") or "as one zip file" in user.text(".problem"))


def test_an_analysis_that_misbehaves_harms_nothing_else(user, tmp_path):
    user.open("/broken")
    user.problem("page", "could not be loaded")
    user.open("/inventory")
    user.pick("fault", "crash")
    user.press("Run")
    user.problem("run", "ended unexpectedly")
    user.pick("fault", "extra")
    user.press("Run")
    user.problem("run", "is not installed")

    (private := tmp_path / "private.txt").write_text("confidential")
    user.open("/inventory")
    for path in (str(private), "../" * 20 + str(private)):
        user.type("path", path)
        user.press("Run")
        assert "reads only files that were uploaded" in user.problem("run", f"{path}: ")


def test_every_analysis_has_a_form(server):
    for name in ANALYSES:
        page = server.ask(f"/{name}").text
        assert '"label":"Run"' in page, name
