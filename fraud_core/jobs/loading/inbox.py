"""The inbox: a folder or an object store URL. Its files are read, and never changed or removed."""

import hashlib
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

import fsspec
import psutil
from fsspec.implementations.local import LocalFileSystem

from fraud_core.errors import FraudError
from fraud_core.jobs.loading import batches
from fraud_core.jobs.loading.batches import shown_name
from fraud_core.jobs.loading.chargebacks import store_labels
from fraud_core.jobs.loading.ingest import store_transactions
from fraud_core.store import files
from fraud_core.store.files import Kind
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

LABELS = "labels/"
# What uploaders call a file until it is whole, and what they leave beside it.
IGNORED_SUFFIXES = {".part", ".partial", ".filepart", ".tmp", ".temp", ".crdownload", ".uploading"}
IGNORED_SUFFIXES |= {".done", ".ok", ".lock", ".md5", ".sha256", ".sig", ".md"}
# What Spark and Windows leave in a folder.
IGNORED_NAMES = {"_SUCCESS", "_temporary", "Thumbs.db", "desktop.ini"}


class StillUploading(Exception):
    pass


class _Inbox:
    def __init__(self, workspace: Workspace) -> None:
        location = workspace.settings.inbox
        if "://" not in location:
            location = str(workspace.root / Path(location).expanduser())
        try:
            self.files, self.root = fsspec.url_to_fs(location, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise FraudError(f"The inbox URL can't be used: {error}") from None
        self.is_local = isinstance(self.files, LocalFileSystem)

    def path(self, name: str) -> str:
        return f"{self.root.rstrip('/')}/{name}"

    def stamps(self) -> dict[str, str]:
        """Each file's name, and something that changes when the file does."""
        stamps = self._in_folder() if self.is_local else self._in_store()
        return {name: stamp for name, stamp in sorted(stamps.items()) if stamp and _is_data(name)}

    def _in_store(self) -> dict[str, str | None]:
        try:
            found = self.files.find(self.root, detail=True)
        except Exception as error:  # each store has errors of its own, as for missing credentials
            raise FraudError(f"The inbox can't be listed: {error}") from None
        return {path.removeprefix(self.path("")): _stamp(info) for path, info in found.items()}

    def _in_folder(self) -> dict[str, str | None]:
        """Not by fsspec, to which an unreadable folder is empty and a linked one a file."""
        root = Path(self.root)
        if not root.is_dir():
            raise FraudError(f"The inbox {root} is not a folder. Create it, or set `inbox`.")

        def unreadable(error: OSError) -> None:
            problem = f"The folder {shown_name(error.filename)} can't be read: {error.strerror}."
            if Path(error.filename) in (root, root / LABELS):
                raise FraudError(problem)
            log.warning(problem)  # such as lost+found, which must not hold up the rest

        names = []
        for folder, folders, found in os.walk(root, onerror=unreadable, followlinks=True):
            if any(map(Path(folder).samefile, Path(folder).parents)):  # a link leads in a circle
                folders.clear()
                continue
            folders[:] = [name for name in folders if not _is_hidden(name)]
            names += [str(Path(folder, name).relative_to(root)) for name in found]
        return {name: self.stamp(name) for name in names}

    def stamp(self, name: str) -> str | None:
        try:
            return _stamp(self.files.info(self.path(name)))
        except FileNotFoundError:  # renamed by its sender, or a link to nothing
            return None

    def whole(self, stamps: dict[str, str], settle_seconds: float) -> list[str]:
        """The files that nobody is writing. An object store shows a file only once it is whole."""
        if not self.is_local or not stamps:
            return list(stamps)
        paths = (Path(self.path(name)) for name in stamps)
        newest = max((path.stat().st_mtime for path in paths if path.exists()), default=0)
        time.sleep(min(max(newest + settle_seconds - time.time(), 0), settle_seconds))
        being_written = _open_for_writing()
        whole = [
            name
            for name, stamp in stamps.items()
            if self.stamp(name) == stamp and Path(self.path(name)).resolve() not in being_written
        ]
        for name in stamps.keys() - whole:
            log.info("%s is still being written, and is left for the next run", shown_name(name))
        return whole

    @contextmanager
    def fetched(self, name: str, scratch: Path) -> Iterator[Path]:
        if self.is_local:
            yield Path(self.path(name))
            return
        # The copy has no name but its descriptor's, so it goes when the process does.
        with tempfile.TemporaryFile(dir=scratch) as copy:
            with self.files.open(self.path(name)) as remote:
                shutil.copyfileobj(remote, copy)
            copy.seek(0)
            yield Path(f"/dev/fd/{copy.fileno()}")


def pending_files(workspace: Workspace) -> list[str]:
    return _pending(workspace, labels=False)


def pending_label_files(workspace: Workspace) -> list[str]:
    return _pending(workspace, labels=True)


def load_pending(workspace: Workspace, name: str) -> None:
    inbox, is_labels = _Inbox(workspace), name.startswith(LABELS)
    kind: Kind = "labels" if is_labels else "daily"
    loader: batches.Loader = store_labels if is_labels else store_transactions
    try:
        with batches.arrival(workspace) as tx:
            if not (stamp := inbox.stamp(name)):
                raise StillUploading
            with inbox.fetched(name, workspace.state) as path:
                delivery = batches.Delivery(path, kind, PurePosixPath(name).name)
                batch = batches.load(workspace, tx, delivery, loader)
            if inbox.stamp(name) != stamp:
                raise StillUploading
            noted = _with_settings(workspace, stamp) if batches.problem_of(batch) else stamp
            files.note_inbox_file(tx, _key(name), noted, batch.batch_id)
    except StillUploading:
        log.info("%s changed while it was read, and is left for the next run", shown_name(name))
        return
    batches.raise_problem(batch)


def announce_refusals(workspace: Workspace, run: str) -> None:
    """Fail this run for the inbox's bad files, unless another run has failed for them."""
    with workspace.transaction() as tx:
        bad = files.announce(tx, run)
    if bad:
        raise FraudError("\n".join(str(batches.problem_of(batch)) for batch in bad))


def _pending(workspace: Workspace, labels: bool) -> list[str]:
    inbox = _Inbox(workspace)
    with workspace.transaction() as tx:
        read = files.inbox_stamps(tx)

    def is_new(name: str, stamp: str) -> bool:
        # A troubled file gets another try when the settings change, as that is the usual remedy.
        return read.get(_key(name)) not in (stamp, _with_settings(workspace, stamp))

    new = {
        name: stamp
        for name, stamp in inbox.stamps().items()
        if name.startswith(LABELS) == labels and is_new(name, stamp)
    }
    return inbox.whole(new, workspace.settings.file.settle_seconds)


def _is_hidden(part: str) -> bool:
    return part.startswith((".", "~$")) or part in IGNORED_NAMES


def _is_data(name: str) -> bool:
    path = PurePosixPath(name)
    hidden = any(map(_is_hidden, path.parts))
    return not (hidden or name.endswith("/") or not name or path.suffix.lower() in IGNORED_SUFFIXES)


def _stamp(info: dict[str, Any]) -> str:
    # A store's tag comes first: S3's time may have milliseconds in a listing, but none in `info`.
    version = next(filter(None, map(info.get, ("ETag", "etag", "mtime", "modify"))), "")
    return f"{info['size']}/{version}".replace('"', "")


def _with_settings(workspace: Workspace, stamp: str) -> str:
    return f"{stamp}/{batches.reading_settings(workspace.settings)}"


def _key(name: str) -> str:
    return hashlib.sha256(name.encode(errors="surrogateescape")).hexdigest()


def _open_for_writing() -> set[Path]:
    """As far as this user may see. Only Linux tells the mode, so elsewhere any open file counts."""
    paths: set[Path] = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            paths |= {Path(f.path) for f in process.open_files() if getattr(f, "mode", "") != "r"}
    return paths
