"""Reading one sheet of a workbook as cells of text."""

import datetime
import io
import re
import zipfile
from typing import Any

lazy from python_calamine import CalamineWorkbook, SheetVisibleEnum

from lagloop.io.cells import Cells
from lagloop.support.errors import InputError

_MOST_CELLS = 2_000_000  # of a sheet that is mostly empty; the library fills in every one
_MOST_EMPTY = 20  # times the cells that are there
_MOST_EXPANSION, _SMALL = 100, 20_000_000  # of a zipped workbook, unless it unpacks to fewer bytes than this
_FEWEST_ROWS = 4  # of a sheet with data
_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]+)(\d+)"[^>]*[^/]>')
_REPEATS = re.compile(
    rb'number-(?:rows|columns)-repeated="(\d+)"[^>]*(?:>\s*<table:table-cell [^>]*)?office:value-type'
)


def read_sheet(content: io.BytesIO, name: str | None) -> Cells:
    _refuse_sparse(content)
    content.seek(0)
    book = CalamineWorkbook.from_filelike(content)
    visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]

    def sheet(name: str) -> Any:
        return book.get_sheet_by_name(name, load_merged_cells=False)

    names = [name] if name in book.sheet_names else []
    if name is None:
        names = (
            visible
            if len(visible) == 1
            else [one for one in visible if sheet(one).height >= _FEWEST_ROWS] or visible[:1]
        )
    if len(names) != 1:
        raise InputError(f"Choose one of the sheets {', '.join(map(repr, visible))} with sheet (--sheet).")
    return Cells((list(map(_text, row)) for row in sheet(names[0]).to_python(skip_empty_area=False)), ".")


def _text(cell: Any) -> str:
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else str(cell)


def _refuse_sparse(content: io.BytesIO) -> None:
    """One stray cell far from the data makes a sheet huge."""
    if not zipfile.is_zipfile(content):
        return
    with zipfile.ZipFile(content) as archive:
        if sum(one.file_size for one in archive.filelist) > max(_MOST_EXPANSION * len(content.getbuffer()), _SMALL):
            raise InputError(f"The workbook unpacks to over {_MOST_EXPANSION} times its size; save its data as CSV.")
        for member in archive.namelist():
            xml = archive.read(member) if member.endswith(".xml") else b""
            if any(int(count) > _MOST_CELLS / 1_000 for count in _REPEATS.findall(xml)):
                raise InputError("The workbook repeats a cell thousands of times; save its data as CSV.")
            cells = _CELL.findall(xml)
            columns = {letters for letters, _ in cells}
            last_column = max(columns, key=lambda letters: (len(letters), letters), default=b"A").decode()
            last_row = max((int(row) for _, row in cells), default=0)
            width = sum((ord(letter) - 64) * 26**at for at, letter in enumerate(reversed(last_column)))
            if width * last_row > max(_MOST_CELLS, _MOST_EMPTY * len(cells)):
                raise InputError(
                    f"A sheet reaches to {last_column}{last_row} but has only {len(cells):,} cells; delete the stray "
                    "ones, or save its data as CSV."
                )
