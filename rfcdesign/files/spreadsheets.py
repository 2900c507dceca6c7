"""The cells of a spreadsheet as text."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator

from rfcdesign.core.errors import RfcError
from rfcdesign.core.limits import MAX_FILE_BYTES
from rfcdesign.files.access import PathLike, read_bytes

MAX_SHEET_CELLS = 2**25
_LAST_CELL = re.compile(rb'<dimension ref="[A-Z0-9]+:([A-Z]{1,3})([0-9]{1,9})"')


def sheets(path: PathLike) -> dict[str, Iterator[list[str]]]:
    """The rows of each sheet, from its first row on."""
    from python_calamine import CalamineError, CalamineWorkbook

    content = io.BytesIO(read_bytes(path))
    try:
        _check_size(path, content)
        content.seek(0)
        with warnings.catch_warnings():
            # Newer releases announce a new default for merged cells, which are not used here.
            warnings.filterwarnings("ignore", "The default load_merged_cells")
            book = CalamineWorkbook.from_filelike(content)
            found = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise RfcError(f"{path} is not a readable spreadsheet ({error}): save it as CSV") from error
    return {
        name: (list(map(_printed, row)) for row in sheet.to_python(skip_empty_area=False))
        for name, sheet in found.items()
    }


def _printed(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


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
