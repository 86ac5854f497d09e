"""Spreadsheets as people lay them out."""

import zipfile
from datetime import date

import openpyxl
import pytest

from lacewing.data import read_data, read_table
from lacewing.errors import ModelError

ROWS = [["Area ", "Cases"], ["007", 3], [1001.0, 5], ["B", 0]]


@pytest.fixture
def book(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def book(hidden=(), cells=None, **sheets):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for title, rows in sheets.items():
            sheet = workbook.create_sheet(title)
            sheet.sheet_state = "hidden" if title in hidden else "visible"
            for row in rows:
                sheet.append(row)
        for place, value in (cells or {}).items():
            sheet[place] = value
        workbook.save("book.xlsx")
        return "book.xlsx"

    return book


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [["Cases by area, 2020"], [], *ROWS, [], ["Source: the registry"]],
        [[], [], *([None, None, *row] for row in ROWS)],
        [["Cases by\narea"], *([None, *row] for row in ROWS)],
        [*ROWS[:2], [], *ROWS[2:]],
        [*ROWS[:3], ["B", "0 "]],
    ],
)
def test_layouts(book, rows):
    table = read_table(book(data=rows))
    assert table.labels("area").tolist() == ["007", "1001", "B"]
    assert table.counts("cases").tolist() == [3, 5, 0]


def test_a_message_names_the_sheets_own_row(book):
    table = read_table(book(data=[[], ["A title"], [], *ROWS, ["two\nlines", 1], ["C", "#DIV/0!"]]))
    with pytest.raises(ModelError, match=r'xlsx, line 9, column Cases: Cases is "#DIV/0!"'):
        table.counts("cases")


def test_dates_and_logicals(book):
    table = read_table(book(data=[["day", "ill", "x"], [date(2024, 3, 1), True, 0.1 + 0.7]]))
    assert table.labels("day").tolist() == ["2024-03-01"]
    assert table.flags("ill").tolist() == [1]
    assert table.numbers("x").tolist() == [0.1 + 0.7]


def test_notes_and_empty_and_hidden_sheets_are_passed_over(book):
    path = book(notes=[["About these data"]], empty=[], old=ROWS[:2], data=ROWS, hidden=["old"])
    assert len(read_table(path)) == 3
    assert read_data(path).notes == ["book.xlsx#data: of the 4 sheets, only data was read."]


def test_choosing_a_sheet(book):
    path = book(Men=ROWS, Women=ROWS[:3])
    with pytest.raises(ModelError, match=r"2 sheets to choose from: Men and Women.\n.*xlsx#Men"):
        read_table(path)
    assert [len(read_table(f"{path}#{part}")) for part in ("Men", "women", "2")] == [3, 2, 2]
    with pytest.raises(ModelError, match="no sheet Boys"):
        read_table(f"{path}#Boys")


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ({"B3": "=2+3"}, "cell B3: This formula was saved without its result"),
        ({"XFD1000000": 1}, "the limit is 50,000,000"),
        ({"A5": "Total", "B5": 8}, "line 5, column Area: The last row looks like totals"),
    ],
)
def test_refusals(book, cells, words):
    with pytest.raises(ModelError, match=words):
        read_table(book(data=ROWS, cells=cells))


def open_document(path, repeats):
    def row(kind, value, times=1):
        cell = f'<table:table-cell office:value-type="{kind}" office:{value}/>'
        return f'<table:table-row table:number-rows-repeated="{times}">{cell}</table:table-row>'

    rows = row("string", 'string-value="x"') + row("float", 'value="1.5"', repeats)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')
    return path


def test_open_document_repeats_rows_up_to_the_limit(tmp_path):
    assert read_table(open_document(tmp_path / "a.ods", 3)).numbers("x").tolist() == [1.5] * 3
    with pytest.raises(ModelError, match="the limit is 50,000,000"):
        read_table(open_document(tmp_path / "b.ods", 10**9))
