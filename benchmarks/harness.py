"""Run the real command line in a scratch workspace, and time whole processes."""

import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from fraud_core.local import postgres

HANDBOOK_SETTINGS = """
[columns]
id = "TRANSACTION_ID"
time = "TX_DATETIME"
amount = "TX_AMOUNT"
label = "TX_FRAUD"
card = "CUSTOMER_ID"
entities = ["TERMINAL_ID"]

[labels]
delay_days = 7

[costs]
review = 5.0
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    gigabytes: float  # the process's peak; PostgreSQL's is not counted
    output: str
    cpu_seconds: float = 0.0  # likewise without PostgreSQL's

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


# A process's peak memory starts at its parent's, so a small one starts the command and measures it.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print("\\n", time.perf_counter() - start, used.ru_maxrss, used.ru_utime + used.ru_stime)
sys.exit(status)
"""


def timed(command: Sequence[object], folder: Path, check: bool = True, **environment: str) -> Run:
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("FRAUD_")}
    done = subprocess.run(
        [sys.executable, "-c", MEASURE, *map(str, command)],
        cwd=folder,
        env=inherited | environment,
        stdout=subprocess.PIPE,
        text=True,
    )
    output, _, measured = done.stdout.rpartition("\n ")
    if done.returncode and check:
        raise SystemExit(f"{command} failed:\n{output}")
    seconds, peak, cpu_seconds = map(float, measured.split())
    return Run(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9, output, cpu_seconds)


@dataclass(frozen=True)
class Bench:
    folder: Path
    environment: dict[str, str] = field(default_factory=dict)

    def fraud(self, *arguments: object, check: bool = True) -> Run:
        return timed(
            [sys.executable, "-m", "fraud_core", *arguments], self.folder, check, **self.environment
        )

    def query(self, text: str, **dtypes: pl.DataType) -> pl.DataFrame:
        output = self.fraud("sql", "--csv", text).output
        return pl.read_csv(io.StringIO(output), schema_overrides=dtypes)

    def copy(self) -> "Bench":
        """The same workspace on a copy of its database, which replaces any earlier copy."""
        self.fraud("sql", "DROP DATABASE IF EXISTS copy")
        self.fraud("sql", "CREATE DATABASE copy TEMPLATE fraud")
        server_url = self.fraud("db", "url").output.rpartition("/")[0]
        return Bench(self.folder, {"FRAUD_DATABASE_URL": f"{server_url}/copy"})

    def file(self, name: str, rows: pl.DataFrame) -> Path:
        path = self.folder / name
        rows.write_parquet(path) if name.endswith(".parquet") else rows.write_csv(path)
        return path


@contextmanager
def scratch_workspace(settings: str) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "inbox" / "labels").mkdir(parents=True)
        (folder / "fraud.toml").write_text(settings)
        try:
            yield Bench(folder)
        finally:
            postgres.destroy(folder / ".fraud")
