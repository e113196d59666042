"""Where this machine keeps PostgreSQL's programs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from fraud_core.errors import FraudError

OLDEST_MAJOR = 15

HOW_TO_INSTALL = """Install it, or set FRAUD_DATABASE_URL to use a server you have:
  Debian, Ubuntu  sudo apt-get install postgresql
  macOS           brew install postgresql@17
  without root    conda install -c conda-forge postgresql=17"""

# Debian, Red Hat and Homebrew all keep the server off the PATH.
_USUAL_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
)


def installed(program: str = "postgres") -> dict[int, Path]:
    """For each major version, the folder that has this program."""
    folders = [folder for pattern in _USUAL_FOLDERS for folder in Path("/").glob(pattern)]
    beside_python = Path(sys.prefix, "services", "bin")  # where `make setup` puts conda-forge's
    for place in [str(beside_python), *os.get_exec_path()]:
        if on_path := shutil.which(program, path=place):
            folders.append(Path(on_path).resolve().parent)
    found: dict[int, Path] = {}
    for folder in dict.fromkeys(folders):
        if (folder / program).exists():
            banner = subprocess.run([folder / program, "--version"], capture_output=True).stdout
            if major := re.search(rb"\d+", banner):
                found.setdefault(int(major[0]), folder)
    return found


def newest() -> Path:
    found = installed()
    if max(found, default=0) < OLDEST_MAJOR:
        raise FraudError(f"PostgreSQL {OLDEST_MAJOR} or later is not installed. {HOW_TO_INSTALL}")
    return found[max(found)]


def client(program: str, server_major: int) -> Path:
    """The closest version that is not older than the server."""
    found = installed(program)
    if usable := [major for major in found if major >= server_major]:
        return found[min(usable)] / program
    raise FraudError(
        f"This server needs {program} {server_major} or later, which is not installed "
        f"(on Debian: sudo apt-get install postgresql-client-{server_major})."
    )


def matching(major: int) -> Path:
    """A cluster opens only with the major version that made it."""
    found = installed()
    if major not in found:
        raise FraudError(
            f"This workspace's database was made by PostgreSQL {major}, which is not installed. "
            f"Install that version again (on Debian: sudo apt-get install postgresql-{major})."
        )
    return found[major]
