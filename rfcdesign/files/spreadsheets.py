"""The visible sheets of a workbook, read by python-calamine."""

import io
import re
import warnings
import zipfile
from pathlib import Path

from rfcdesign.core.errors import RfcError
from rfcdesign.core.limits import MAX_FILE_BYTES
from rfcdesign.files import cells
from rfcdesign.files.access import PathLike, read_bytes
from rfcdesign.files.grids import Grid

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
        # Newer releases announce a new default for merged cells, which are not used here.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            book = CalamineWorkbook.from_filelike(io.BytesIO(content))
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            sheets = {name: book.get_sheet_by_name(name) for name in shown}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise RfcError(f"{path} is not a readable spreadsheet ({error}): save it as CSV") from error
    grids = {}
    for name, sheet in sheets.items():
        rows = (list(map(cells.printed, row)) for row in sheet.to_python(skip_empty_area=False))
        source = f"{path}, sheet {name!r}" if len(book.sheet_names) > 1 else str(path)
        grid = Grid.of(source, enumerate(rows, 1))
        if any(cells.is_number(cell) for row in grid.rows.values() for cell in row):
            grids[name] = grid
    if not grids:
        raise RfcError(f"{path} has no visible sheet with numbers: check the file, or unhide one")
    return grids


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
