import re

import pytest

import lacewing as lw
from lacewing.cli import main
from lacewing.report.document import Report
from lacewing.report.methods import methods_paragraph


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # or `main` would leave it set for other tests


@pytest.fixture
def saved(sample, tmp_path):
    return sample("model { m ~ dnorm(0, 1)\n y ~ dnorm(m, 1) }", {"y": 1}).save(tmp_path / "fit")


def test_a_saved_fit_gives_the_report_that_the_run_gave(tmp_path):
    (tmp_path / "m.bug").write_text("model { m ~ dnorm(0, 1)\n y ~ dnorm(m, 1) }")
    assert main(["run", "m.bug", "--set", "y=1", "--seed", "1", "--out", "fit", "--report"]) == 0
    first = (page := tmp_path / "fit" / "report.html").read_text("utf-8")
    page.write_text(first[:1000], "utf-8")
    assert main(["report", "fit/fit.nc"]) == 0
    assert page.read_text("utf-8") == first


@pytest.mark.parametrize("earlier", [Report("Map", [], True, []).html(), "My notes"], ids="ab")
def test_a_page_of_another_kind_is_replaced_only_when_asked(saved, capsys, earlier):
    (saved / "report.html").write_text(earlier, "utf-8")
    assert main(["report", "fit"]) == 0
    assert "fit-report.html" in capsys.readouterr().err
    assert main(["report", "fit", "--out", "fit"]) == 2
    (saved / "fit-report.html").write_text("Mine too")
    assert main(["report", "fit"]) == 2
    assert (saved / "report.html").read_text("utf-8") == earlier
    assert main(["report", "fit", "--overwrite"]) == 0
    assert "Traces" in (saved / "report.html").read_text("utf-8")


def test_several_fits_are_shown_side_by_side(hospitals, separate_hospitals, tmp_path):
    hospitals.save("pooled")
    separate_hospitals.save("separate")
    assert main(["report", "pooled", "separate", "--out", "both"]) == 0
    page = (tmp_path / "both" / "report.html").read_text("utf-8")
    assert "elpd_loo" in page and re.search(r"theta\[\d+\] in each fit", page)
    assert methods_paragraph(hospitals) in page


def test_fits_of_different_data_are_not_ranked_and_a_failure_shows(saved, funnel, tmp_path):
    funnel.save("funnel")
    assert main(["report", "fit", "funnel"]) == 3
    page = (tmp_path / "fit-report" / "report.html").read_text("utf-8")
    assert "cannot be ranked" in page and "funnel: Not converged" in page


def test_a_fit_without_its_data_has_a_report_without_them(sample, tmp_path):
    program = "model { m ~ dnorm(0, 1e-4)\n for (i in 1:3) { y[i] ~ dnorm(m, 1) } }"
    lw.export(sample(program, {"y": [73.125, 75, 77]}), "shared", "shareable")
    assert main(["report", "shared"]) == 0
    page = (tmp_path / "shared" / "report.html").read_text("utf-8")
    assert "shared without its data" in page and "Traces" in page and "y[1]" not in page


def test_a_folder_without_a_fit_is_refused(tmp_path, capsys):
    assert main(["report", "nowhere"]) == 2
    assert "nowhere" in capsys.readouterr().err and not list(tmp_path.iterdir())
