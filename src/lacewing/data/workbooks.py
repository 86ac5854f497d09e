"""Excel and OpenDocument workbooks. A sheet becomes delimited text, so both are read alike."""

import csv
import re
from contextlib import suppress
from io import BytesIO, StringIO
from pathlib import PurePosixPath
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from lacewing.data.cells import date_label, interpret_cells, number_label
from lacewing.data.delimited import read_delimited
from lacewing.data.limits import verify_bytes, verify_cells
from lacewing.data.packing import member, open_zip, reading_as
from lacewing.data.parts import choose_part
from lacewing.data.table import Table
from lacewing.errors import ModelError, Source

_FILLED_CELL = re.compile(rb'\br="([A-Z]+)(\d+)"[^<>]*+(?<!/)>')
_SHARED_STRING = re.compile(rb't="s"[^<>]*+>\s*<(?:\w+:)?v>(\d+)')
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_REPEATED = re.compile(rb'-repeated="(\d+)"')
_ROWS_LOOKED_AT = 50


def read_workbook(name: str, content: bytes, wanted: str | None) -> Table:
    with reading_as(name, "a workbook"):
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

        uncalculated = _inspect(name, open_zip(name, content)) if content.startswith(b"PK") else {}
        book = CalamineWorkbook.from_filelike(BytesIO(content))
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        titles = [
            sheet.name for sheet in sheets if wanted or sheet.visible == SheetVisibleEnum.Visible
        ]
        if wanted is None and len(titles) > 1:
            titles = _with_data(book, titles)
        title = titles[choose_part(name, wanted, titles, "sheet")]
        origin = f"{name}#{title}" if len(sheets) > 1 else name
        if title in uncalculated:
            raise ModelError(
                f"{origin}, cell {uncalculated[title]}",
                "This formula was saved without its result, and no formula is run.",
                "Open the workbook in a spreadsheet program, and save it again.",
            )
        text = _as_text(origin, book.get_sheet_by_name(title, load_merged_cells=False))
    if not text.strip():
        raise ModelError(origin, "The sheet has no data in it.")
    table = read_delimited(Source(origin, text), "\t")
    if wanted is None and len(sheets) > 1:
        table.notes.append(f"of the {len(sheets)} sheets, only {title} was read.")
    return table


def _with_data(book: Any, titles: list[str]) -> list[str]:
    """Leaves out empty sheets and, beside a table of numbers, those that hold only words."""
    filled, numeric = [], []
    for title in titles:
        if rows := book.get_sheet_by_name(title, load_merged_cells=False).to_python(
            nrows=_ROWS_LOOKED_AT
        ):
            filled.append(title)
            cells = [
                _cell_text(cell).replace(",", ".") for row in rows for cell in row if cell != ""
            ]
            if any(interpret_cells([cell]) is not None for cell in cells):
                numeric.append(title)
    return numeric if len(numeric) == 1 else filled


def _as_text(origin: str, sheet: Any) -> str:
    """A line for each row of the sheet, so that messages name the row that the user sees."""
    if sheet.start is None:
        return ""
    verify_cells(origin, sheet.height * sheet.width)
    text = StringIO()
    text.write("\n" * sheet.start[0])
    rows = sheet.to_python(preserve_errors=True)
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    blank = [""] * sheet.width
    for row in rows:  # one stray cell may lie a million rows below the table
        writer.writerow(() if row == blank and sheet.width > 1 else map(_cell_text, row))
    return text.getvalue()


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        return number_label(cell)
    if isinstance(cell, str):
        return " ".join(cell.splitlines()).replace("\0", "")
    if isinstance(cell, bool):
        return str(cell).upper()
    return date_label(cell) if hasattr(cell, "isoformat") else str(getattr(cell, "value", cell))


def _inspect(name: str, archive: ZipFile) -> dict[str, str]:
    """Refuses what would be too large once loaded, and finds each sheet's first bare formula."""
    files = archive.namelist()
    if "xl/workbook.xml" not in files:
        if "content.xml" not in files:
            problem = "This is a document or a binary workbook (.xlsb), which cannot be read."
            raise ModelError(name, problem, "Save the table as .xlsx or CSV.")
        _verify_repeats(name, member(archive, "content.xml"))
        return {}
    strings = member(archive, "xl/sharedStrings.xml") if "xl/sharedStrings.xml" in files else b""
    lengths = [len(string) for string in re.split(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>", strings)]
    uncalculated = {}
    for title, path in _sheet_files(archive).items():
        xml = member(archive, path)
        rows = columns = 0
        for start in range(0, len(xml), 1 << 22):
            if cells := _FILLED_CELL.findall(xml, start, start + (1 << 22) + 1000):
                rows = max(rows, *map(int, {row for _, row in cells}))
                columns = max(columns, *map(_column_number, {letters for letters, _ in cells}))
        verify_cells(f"{name}#{title}", rows * columns)
        if max(lengths) > 100:
            verify_bytes(name, sum(lengths[int(use[1])] for use in _SHARED_STRING.finditer(xml)))
        for formula in _UNCALCULATED.finditer(xml):
            opening = xml[xml.rfind(b"<c ", 0, formula.start()) : formula.start()]
            if b't="str"' not in opening and (cell := _FILLED_CELL.search(opening)):
                uncalculated[title] = (cell[1] + cell[2]).decode()
                break
    return uncalculated


def _verify_repeats(name: str, xml: bytes) -> None:
    """OpenDocument stores a run of equal rows or cells once, with a count."""

    def repeats(element: bytes) -> int:
        count = _REPEATED.search(element, 0, element.find(b">"))
        return int(count[1]) if count else 1

    cells = size = 0
    for row in xml.split(b"<table:table-row")[1:]:
        for cell in row.split(b"<table:table-cell")[1:]:
            if b"value-type" in cell:
                copies = repeats(row) * repeats(cell)
                cells, size = cells + copies, size + copies * len(cell)
    verify_cells(name, cells)
    verify_bytes(name, size)


def _sheet_files(archive: ZipFile) -> dict[str, str]:
    links = ElementTree.fromstring(member(archive, "xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    files = {}
    for sheet in ElementTree.fromstring(member(archive, "xl/workbook.xml")).iterfind(".//{*}sheet"):
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        with suppress(KeyError):
            path = str(PurePosixPath("/xl", targets[link])).lstrip("/")
            files[sheet.attrib["name"]] = archive.getinfo(path).filename
    return files


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
