"""Opens a file by what it holds, whatever it is called."""

import bz2
import errno
import gzip
import lzma
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any, Literal

from fraud_core.errors import Refused

Kind = Literal["text", "parquet", "workbook"]

_COMPRESSED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DAMAGE = (EOFError, OSError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_MAX_LAYERS = 3
_BYTES_OF_A_CELL = 32
DAMAGED = "The file is damaged or incomplete. Have it sent again."


@contextmanager
def unpacked(path: Path, scratch: Path, max_gigabytes: float) -> Iterator[tuple[IO[bytes], Kind]]:
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb"))
        check_size(path.stat().st_size, max_gigabytes)
        for _ in range(_MAX_LAYERS):
            try:
                content = _look_inside(file, max_gigabytes)
                if isinstance(content, str):
                    break
                # A file with no name is private, and not even a crash leaves it behind.
                file = stack.enter_context(tempfile.TemporaryFile(dir=scratch))
                while block := content.read(1 << 20):
                    file.write(block)
                    check_size(file.tell(), max_gigabytes)
            except _DAMAGE as error:
                if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
                    # A fault of this machine, such as a full disk, and none of the file.
                    raise
                raise Refused(DAMAGED) from None
        else:
            raise Refused("The file is an archive within archives. Unpack it first.")
        file.seek(0)
        yield file, content


def check_size(size: int, max_gigabytes: float) -> None:
    if size > max_gigabytes * 1e9:
        raise Refused(
            f"Unpacked, the file is over the limit of {max_gigabytes:g} GB. "
            "Split it, or raise file.max_gigabytes."
        )


def _look_inside(file: IO[bytes], max_gigabytes: float) -> Kind | IO[bytes]:
    file.seek(0)
    start = file.read(8)
    file.seek(0)
    for magic, decompress in _COMPRESSED.items():
        if start.startswith(magic):
            return decompress(file)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _inside_zip(zipfile.ZipFile(file), max_gigabytes)
    if start.startswith(_OLD_EXCEL):
        return "workbook"
    return "parquet" if start.startswith(b"PAR1") else "text"


def _check_sheet_sizes(archive: zipfile.ZipFile, max_gigabytes: float) -> None:
    """A sheet is held as a full grid, so one stray cell in its far corner could fill the memory."""
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and (
            corner := re.search(
                rb'<dimension ref="\w+:([A-Z]+)(\d+)"', archive.open(name).read(4096)
            )
        ):
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
            check_size(columns * int(corner[2]) * _BYTES_OF_A_CELL, max_gigabytes)


def _inside_zip(archive: zipfile.ZipFile, max_gigabytes: float) -> Kind | IO[bytes]:
    check_size(sum(member.file_size for member in archive.infolist()), max_gigabytes)
    if {"[Content_Types].xml", "META-INF/manifest.xml"} & set(archive.namelist()):
        _check_sheet_sizes(archive, max_gigabytes)
        return "workbook"
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir()
        and not any(
            part.startswith((".", "__MACOSX")) for part in PurePosixPath(member.filename).parts
        )
    ]
    if len(members) != 1:
        raise Refused(f"The zip holds {len(members)} files. Send one file in each zip.")
    try:
        return archive.open(members[0])
    except (RuntimeError, NotImplementedError):
        raise Refused(
            "The zip has a password or an unusual compression. Unpack it first."
        ) from None
