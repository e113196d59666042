"""Reads files in another process, under limits on memory and time.

A small file can unpack without bound, and a native reader can abort or hang. Here any of these
costs that file a refusal and nothing more. The process is kept for the next file, as starting it
takes longer than reading a small one.
"""

import atexit
import logging
import os
import pickle
import resource
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import psutil

from fraud_core.errors import FraudError, Refused

log = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")

# Any file gets the least, and more for its size on disk. The factors leave room for the best
# compression and the slowest format, on a busy machine.
LEAST_MEMORY, MEMORY_PER_BYTE = 0.5e9, 1000
LEAST_SECONDS, SECONDS_PER_BYTE = 120, 30 / 1e6
_WATCH_EVERY_SECONDS = 0.01
# A process that has grown by more than this is replaced, which gives its memory back.
_MOST_KEPT = 0.1e9
# An operator or the system sends these, so they say nothing about the file.
_OUTSIDE_SIGNALS = (signal.SIGTERM, signal.SIGKILL, signal.SIGHUP)


def isolated(
    reader: Callable[Concatenate[Path, P], T], max_gigabytes: float
) -> Callable[Concatenate[Path, P], T]:
    """The same reader, run in the other process. Its arguments and its result must pickle."""

    def read(path: Path, /, *arguments: P.args, **named: P.kwargs) -> T:
        return _read(partial(_call, reader, arguments, named), path, max_gigabytes)

    return read


def _call(reader: Callable[..., T], arguments: Any, named: Any, path: Path) -> T:
    return reader(path, *arguments, **named)


def _read(reader: Callable[[Path], Any], path: Path, max_gigabytes: float) -> Any:
    with _lock, path.open("rb") as file:
        if not _kept or not _kept[0].is_alive():
            _kept[:] = [_Process()]
        process = _kept[0]
        try:
            outcome = process.run(reader, file.fileno(), max_gigabytes)
            if process.growth() > _MOST_KEPT or outcome.traceback:
                stop()
        except BaseException:
            stop()
            raise
    if outcome.traceback:
        log.warning("%s", outcome.traceback)
    if outcome.error:
        raise outcome.error
    return outcome.result


@atexit.register
def stop() -> None:
    while _kept:
        _kept.pop().end()


@dataclass(frozen=True)
class _Outcome:
    result: Any = None
    error: Exception | None = None
    traceback: str = ""


class _Process:
    def __init__(self) -> None:
        self.channel, theirs = socket.socketpair()
        with theirs:
            self.child = subprocess.Popen(
                # -P keeps the working folder, where files are delivered, out of the import path.
                [sys.executable, "-P", "-c", f"import {__name__} as m; m.serve({theirs.fileno()})"],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.PIPE,
                # A reader's last words may quote a card number.
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        self.stream = self.channel.makefile("rwb")
        self.memory_at_rest = 0

    def is_alive(self) -> bool:
        return self.child.poll() is None

    def growth(self) -> int:
        """Resident memory, since native libraries reserve far more address space than they use."""
        with suppress(psutil.Error):
            return psutil.Process(self.child.pid).memory_info().rss - self.memory_at_rest
        return 0

    def run(self, reader: Callable[[Path], Any], descriptor: int, max_gigabytes: float) -> _Outcome:
        try:
            _send(self.stream, (Path.cwd(), reader))
            if problem := pickle.load(self.stream):
                raise FraudError(f"The process that reads files could not start: {problem}")
            self.memory_at_rest = self.memory_at_rest or self.growth()
            # By descriptor, since a file from an object store has no name.
            socket.send_fds(self.channel, [b"."], [descriptor])
        except (EOFError, OSError):
            raise FraudError("The process that reads files could not start.") from None
        self._watch(os.fstat(descriptor).st_size, max_gigabytes)
        try:
            return pickle.load(self.stream)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise self._cause_of_death() from None

    def _watch(self, size: int, max_gigabytes: float) -> None:
        """Returns when the process answers or dies."""
        for_size, at_most = size * MEMORY_PER_BYTE, max_gigabytes * 1e9
        memory = LEAST_MEMORY + min(for_size, at_most)
        seconds = LEAST_SECONDS + size * SECONDS_PER_BYTE
        deadline = time.monotonic() + seconds
        answer = select.poll()
        answer.register(self.channel, select.POLLIN)
        while not answer.poll(_WATCH_EVERY_SECONDS * 1000):
            if self.growth() > memory:
                remedy = (
                    ". Split it, or raise file.max_gigabytes."
                    if for_size > at_most
                    else ", far more than a file of its size should. Send it as plain CSV."
                )
                raise Refused(f"Reading it takes over {memory / 1e9:.1f} GB of memory{remedy}")
            if time.monotonic() > deadline:
                raise Refused(
                    f"Reading it takes over {seconds:,.0f} seconds. Send it as plain CSV."
                )

    def _cause_of_death(self) -> FraudError:
        if -self.child.wait() in _OUTSIDE_SIGNALS:
            return FraudError(
                "The process that reads files was killed, perhaps for want of memory. Nothing of "
                "the file is stored, and the next run tries it again."
            )
        return Refused(
            "Reading it crashed the reader: it is damaged, or asks for more memory than there is. "
            "Have it sent again, as plain CSV if possible."
        )

    def end(self) -> None:
        with self.child, self.channel, suppress(OSError):
            self.child.kill()
            self.stream.close()


_kept: list[_Process] = []
_lock = threading.Lock()
# A copy of this process must not talk to the original's reader.
os.register_at_fork(after_in_child=_kept.clear)


def serve(descriptor: int) -> None:
    """The other process. It takes a reader, says that it is ready, takes a file, and answers."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold card numbers
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    channel = socket.socket(fileno=descriptor)
    stream = channel.makefile("rwb")
    while True:
        try:
            folder, reader = pickle.load(stream)
            os.chdir(folder)
        except Exception as error:
            _send(stream, repr(error))
            return
        _send(stream, None)
        _, (file,), *_ = socket.recv_fds(channel, 1, 1)
        _send(stream, _attempt(reader, Path(f"/dev/fd/{file}")))
        os.close(file)


def _attempt(reader: Callable[[Path], Any], path: Path) -> _Outcome:
    try:
        return _Outcome(reader(path))
    except (FraudError, OSError) as error:
        return _Outcome(error=error)
    except BaseException as error:  # a panic in Rust is no Exception
        from fraud_core.privacy import describe

        refusal = Refused(
            f"Reading it failed with {type(error).__name__}, which the log shows in full. "
            "Have it sent again, as plain CSV if possible."
        )
        return _Outcome(error=refusal, traceback=describe(error))


def _send(stream: Any, message: Any) -> None:
    pickle.dump(message, stream, pickle.HIGHEST_PROTOCOL)
    stream.flush()


def _end_with_the_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)
