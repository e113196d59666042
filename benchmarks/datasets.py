"""The outside data sets, found through FRAUD_DATA_DIR."""

import os
from pathlib import Path

ULB = "ulb_creditcard.csv.gz"
HANDBOOK = "handbook_transactions.parquet"
IEEE = "ieee_122_days.parquet"
SPARKOV = "sparkov_19_days.csv.gz"

ULB_HISTORY_ROWS = 227_845  # the first 80% by time


def data_file(name: str) -> Path:
    path = Path(os.environ.get("FRAUD_DATA_DIR", "data")) / name
    if not path.exists():
        raise SystemExit(f"{path} is missing. Set FRAUD_DATA_DIR to the folder that holds it.")
    return path.resolve()
