"""The visible sheets of a workbook, read by python-calamine."""

import io
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path

from rfcdesign.core.errors import RfcError
from rfcdesign.core.limits import MAX_FILE_BYTES
from rfcdesign.files import cells
from rfcdesign.files.access import PathLike, read_bytes
from rfcdesign.files.grids import Grid

Corner = tuple[int, int]  # a row and a column, from 0

MAX_SHEET_CELLS = 2**25
_LAST_CELL = re.compile(rb'<dimension ref="[A-Z0-9]+:([A-Z]{1,3})([0-9]{1,9})"')


def is_spreadsheet(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_sheets(path: PathLike) -> dict[str, Grid]:
    """Each visible sheet that holds numbers, by name."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    content = read_bytes(path)
    try:
        _check_size(path, io.BytesIO(content))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        merged = Path(path).suffix.lower() != ".ods"  # calamine cannot tell those of OpenDocument
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=merged) for name in shown}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise RfcError(f"{path} is not a readable spreadsheet ({error}): save it as CSV") from error
    grids = {}
    for name, sheet in sheets.items():
        rows = [list(map(cells.printed, row)) for row in sheet.to_python(skip_empty_area=False)]
        if merged:
            _fill_merged(rows, sheet.merged_cell_ranges)
        source = f"{path}, sheet {name!r}" if len(book.sheet_names) > 1 else str(path)
        grid = Grid.of(source, enumerate(rows, 1))
        if any(cells.is_number(cell) for row in grid.rows.values() for cell in row):
            grids[name] = grid
    if not grids:
        raise RfcError(f"{path} has no visible sheet with numbers: check the file, or unhide one")
    return grids


def _fill_merged(rows: list[list[str]], ranges: Iterable[tuple[Corner, Corner]]) -> None:
    """Give each cell of a merged range the value that only its first cell holds.

    Words that span several columns are a title, and stay in the first of them.
    """
    for (top, left), (bottom, right) in ranges:
        if top >= len(rows) or left >= len(rows[top]):
            continue  # an empty range beyond the last filled cell
        value = rows[top][left]
        end = right + 1 if cells.is_number(value) else left + 1
        for row in rows[top : bottom + 1]:
            row[left:end] = [value] * len(row[left:end])


def _check_size(path: PathLike, content: io.BytesIO) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far out can fill the memory."""
    if not zipfile.is_zipfile(content):
        return
    with zipfile.ZipFile(content) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_FILE_BYTES:
            raise RfcError(f"{path} unpacks to over {MAX_FILE_BYTES // 2**20} MiB: save it as CSV")
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            with archive.open(name) as part:
                last = _LAST_CELL.search(part.read(4096))
            if last is None:
                continue
            columns = sum((letter - 64) * 26**i for i, letter in enumerate(last[1][::-1]))
            if columns * int(last[2]) > MAX_SHEET_CELLS:
                raise RfcError(
                    f"a sheet of {path} reaches cell {(last[1] + last[2]).decode()}, past the "
                    f"limit of {MAX_SHEET_CELLS:,} cells: delete the far cells, or save it as CSV"
                )
