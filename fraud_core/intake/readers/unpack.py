"""Takes a file out of its archives, which are known by their content and not their names."""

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
from typing import IO, Any

from fraud_core.errors import Refused

ZIP = (b"PK\x03\x04", b"PK\x05\x06")
DAMAGED = "The file is damaged or incomplete. Have it sent again."
_COMPRESSED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh[1-9]": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
# A zip with either of these is an office document.
_DOCUMENT_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}
_MAX_LAYERS = 3
_BLOCK_BYTES = 1 << 20


@contextmanager
def unpacked(path: Path, scratch: Path, max_gigabytes: float) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb"))
        check_size(path.stat().st_size, max_gigabytes)
        for _ in range(_MAX_LAYERS):
            with refusing_damage():
                if (content := _inside(file, max_gigabytes)) is None:
                    break
                # A file with no name is private, and not even a crash leaves it behind.
                file = stack.enter_context(tempfile.TemporaryFile(dir=scratch))
                while block := content.read(_BLOCK_BYTES):
                    file.write(block)
                    check_size(file.tell(), max_gigabytes)
        else:
            raise Refused("The file is an archive within archives. Unpack it first.")
        file.seek(0)
        yield file


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            # A fault of this machine, such as a full disk, and none of the file.
            raise
        raise Refused(DAMAGED) from None


def check_size(size: int, max_gigabytes: float) -> None:
    if size > max_gigabytes * 1e9:
        raise Refused(
            f"Unpacked, the file is over the limit of {max_gigabytes:g} GB. "
            "Split it, or raise file.max_gigabytes."
        )


def _inside(file: IO[bytes], max_gigabytes: float) -> IO[bytes] | None:
    """What the file holds, if it is an archive."""
    file.seek(0)
    start = file.read(8)
    file.seek(0)
    for magic, decompress in _COMPRESSED.items():
        if re.match(magic, start):
            return decompress(file)
    return _inside_zip(zipfile.ZipFile(file), max_gigabytes) if start.startswith(ZIP) else None


def _inside_zip(archive: zipfile.ZipFile, max_gigabytes: float) -> IO[bytes] | None:
    check_size(sum(member.file_size for member in archive.infolist()), max_gigabytes)
    if _DOCUMENT_PARTS & set(archive.namelist()):
        return None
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
