"""Files compressed by gzip, bzip2, xz or zip, told by their first bytes."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from typing import IO

from rfcdesign.core.errors import RfcError
from rfcdesign.core.limits import MAX_FILE_BYTES


def _open_zip(content: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(content)
    names = [name for name in archive.namelist() if name[-1] != "/" and "__MACOSX/" not in name]
    if len(names) != 1:
        raise zipfile.BadZipFile(f"it is an archive of {len(names)} files")
    return archive.open(names[0])


def decompress(source: str, content: bytes) -> bytes:
    """What a compressed file holds, within the size limit, or else the content as it is."""
    openers = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open, b"PK\x03\x04": _open_zip}
    openers |= {b"BZh%d1AY&SY" % block_size: bz2.open for block_size in range(1, 10)}
    opener = next((openers[start] for start in openers if content.startswith(start)), None)
    if opener is None:
        return content
    try:
        with opener(io.BytesIO(content)) as file:  # type: ignore[operator]
            unpacked: bytes = file.read(MAX_FILE_BYTES + 1)
    except (
        OSError,
        EOFError,
        RuntimeError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
    ) as error:
        raise RfcError(f"cannot unpack {source} ({error}): give the unpacked file") from error
    if len(unpacked) > MAX_FILE_BYTES:
        raise RfcError(f"{source} unpacks to over {MAX_FILE_BYTES // 2**20} MiB: split it")
    return unpacked
