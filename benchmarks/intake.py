"""How long reading and validating a file takes: `python -m benchmarks.intake [ROWS]`.

Each file is simulated, then read in a process of its own, so that its peak memory is its own.
"""

import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

from fraud_core.intake import validation
from fraud_core.intake.transaction_file import read_transactions
from fraud_core.settings import Settings

NIGHT = 100_000


def traffic(rows: int, numeric: int = 0) -> pl.DataFrame:
    random = np.random.default_rng(0)
    seconds = np.sort(random.integers(0, 86_400 * max(1, rows // NIGHT), rows)) + 1_773_500_000
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "time": pl.from_epoch(pl.Series(seconds)),
            "amount": random.lognormal(3.5, 1, rows).round(2),
            "card": random.integers(0, 50_000, rows),
            "merchant": random.integers(0, 10_000, rows),
            "fraud": (random.random(rows) < 0.005).astype(int),
        }
        | {f"v{number}": random.normal(size=rows).round(4) for number in range(numeric)}
    )


def measure(path: Path, numeric: int) -> str:
    columns = {"id": "id", "time": "time", "amount": "amount", "card": "card", "label": "fraud"}
    features = {"entities": ["merchant"], "numeric": [f"v{number}" for number in range(numeric)]}
    settings = Settings.model_validate({"columns": columns | features})
    start, cpu = time.perf_counter(), time.process_time()
    reading = read_transactions(path, settings, b"a key for the benchmark", {}, path.parent)
    read, read_cpu = time.perf_counter(), time.process_time()
    status = Path("/proc/self/status")
    peak = int(status.read_text().split("VmHWM:")[1].split()[0]) // 1024 if status.exists() else 0
    validation.validate(reading, settings, [])
    return (
        f"{len(reading.rows):>9,} rows  read {read - start:5.2f} s ({read_cpu - cpu:.2f} CPU, "
        f"{peak:,} MB)  validated {time.perf_counter() - read:.2f} s "
        f"({time.process_time() - read_cpu:.2f} CPU, import included)"
    )


def main(history: int) -> None:
    iso, european = {"datetime_format": "%F %T"}, {"datetime_format": "%d.%m.%Y %T"}
    european |= {"separator": ";", "decimal_comma": True}  # type: ignore[dict-item]
    with_numbers = pl.col("card") + 4_000_000_000_000_000
    files = {
        "night.csv": (lambda: traffic(NIGHT), iso, 0),
        "card_numbers.csv": (lambda: traffic(NIGHT).with_columns(with_numbers), iso, 0),
        "european.csv": (lambda: traffic(NIGHT), european, 0),
        "wide.csv": (lambda: traffic(NIGHT, 400), iso, 400),
        "history.csv": (lambda: traffic(history), iso, 0),
        "history.parquet": (lambda: traffic(history), None, 0),
    }
    for name, (make, dialect, numeric) in files.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            make().write_csv(path, **dialect) if dialect else make().write_parquet(path)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                print(f"{name:<18}{process.submit(measure, path, numeric).result()}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 6_500_000)
