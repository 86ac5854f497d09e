import re
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lacewing.report import figures
from lacewing.report.cells import lay_out, number
from lacewing.report.document import Caution, Code, Grid, Markup, Plot, Report, Section
from lacewing.report.smoothing import density_curve

TAG = '"><u>$a^$ & 東京</u>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text.strip())


def page_of(*blocks, trusted=True):
    return Report("Title", ["Fine."], trusted, [Section("Part", blocks)]).html()


def labelled():
    made, axes = figures.figure()
    figures.forest(axes, [TAG], [1], [0], [2])
    axes.set(xlabel=TAG, title=TAG)
    return made


@pytest.mark.filterwarnings("error")
def test_text_stays_text_in_every_kind_of_block():
    blocks = [TAG, Code(TAG), Caution(TAG), Grid(pd.DataFrame({TAG: [TAG]}), TAG)]
    page = Page(Report(TAG, [TAG], True, [Section(TAG, [*blocks, Plot(labelled, TAG)])]).html())
    assert "u" not in [tag for tag, _ in page.tags]
    assert page.texts.count(TAG) == 15
    assert [own["aria-label"] for _, own in page.tags if own.get("role") == "img"] == [TAG]


def test_markup_goes_in_as_it_is_but_its_caption_does_not():
    page = page_of(Markup("<svg><title>a</title></svg>", "<u>"))
    assert "<svg><title>a</title></svg>" in page and "&lt;u&gt;" in page


def test_an_untrusted_report_says_so_in_its_title_and_a_banner():
    assert "<title>Not to be trusted" in page_of(trusted=False)
    assert 'role="alert"' in page_of(trusted=False)
    assert 'role="alert"' not in page_of()


def test_a_long_table_is_cut_and_says_so():
    page = page_of(Grid(pd.DataFrame({"a": range(12_345)})))
    assert page.count("<td") == 500
    assert "The first 500 of 12,345 rows" in page


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.012345, "0.0123"), (-2.5, "-2.50"), (1234.6, "1235"), (123456.7, "123,457"),
     (1.234e-7, "1.23e-07"), (0.0, "0"), (np.nan, ""), (-np.inf, "-∞")],
)  # fmt: skip
def test_numbers(value, text):
    assert number(value) == text


def test_cells_keep_identifiers_and_resolve_narrow_intervals():
    frame = pd.DataFrame(
        {
            "id": ["007", None],
            "n": pd.array([2020, None], "Int64"),
            "flag": [True, False],
            "mean": [201.634, 0.99931],
            "q2.5": [201.31, 0.99871],
            "q97.5": [201.97, 0.99968],
            "r_hat": [1.0099, np.nan],
            "ess_bulk": [399.9, 4000.0],
        }
    )
    assert lay_out(frame, 10).rows == [
        ("007", "2020", "yes", "201.63", "201.31", "201.97", "1.009", "399"),
        ("", "", "no", "0.99931", "0.99871", "0.99968", "", "4000"),
    ]


def test_an_index_is_shown_only_if_it_says_something():
    frame = pd.DataFrame({"name": ["a"], "x": [1.5]})
    assert lay_out(frame, 9).headings == ["name", "x"]
    assert lay_out(frame.set_axis(["a"]), 9).headings == ["name", "x"]
    assert lay_out(frame.set_index("name"), 9).rows == [("a", "1.50")]


def test_dense_layers_become_pictures():
    def cloud():
        made, axes = figures.figure()
        axes.scatter(*np.random.default_rng(1).normal(size=(2, 20_000)), s=2)
        return made

    page = page_of(Plot(cloud, "A cloud."))
    assert "data:image/png" in page and len(page) < 300_000


def test_the_users_settings_are_left_alone_and_threads_do_not_mix():
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        before = dict(matplotlib.rcParams)
        with ThreadPoolExecutor(3) as threads:
            pages = set(threads.map(lambda _: page_of(Plot(labelled, "A.")), range(3)))
        assert dict(matplotlib.rcParams) == before
    assert pages == {page_of(Plot(labelled, "A."))}


def test_a_log_axis_has_plain_numbers():
    def draw():
        made, axes = figures.figure()
        axes.plot([0.01, 100], [0.5, 3])
        axes.set(xscale="log", yscale="log")
        return made

    texts = re.findall(r"<text[^>]*>([^<]*)</text>", page_of(Plot(draw, "A.")))
    assert {"0.01", "1", "100", "2"} <= set(texts)
    assert not any("$" in text for text in texts)


@pytest.mark.parametrize("family", [stats.norm(3, 2), stats.expon(), stats.cauchy()])
def test_a_density_curve_follows_the_true_density(family):
    x, height = density_curve(family.rvs(100_000, random_state=1))
    assert np.abs(height - family.pdf(x)).max() < 0.08 * family.pdf(x).max()


def test_whole_numbers_get_their_chances():
    x, height = density_curve([0, 2, 2, 2])
    assert x.tolist() == [-0.5, -0.5, 0.5, 0.5, 1.5, 1.5, 2.5, 2.5]
    assert height.tolist() == [0, 0.25, 0.25, 0, 0, 0.75, 0.75, 0]
