"""Old frauds, read without the far more numerous genuine rows of their days."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import polars as pl
from psycopg2 import sql
from psycopg2.extensions import AsIs

from fraud_core.store import bulk
from fraud_core.store.database import Transaction
from fraud_core.timeline.clock import Cutoff

AMENDED = ("amount", "approved")


def of_days(
    tx: Transaction, days: list[date], schema: Mapping[str, Any], cutoff: Cutoff | None
) -> pl.DataFrame:
    """In time order, the transactions that any label has called fraud, whenever it came."""
    stored = tx.all(str, "transactions.columns")

    def selected(name: str) -> sql.Composed:
        value = "coalesce(first.{0}, stored.{0})" if name in AMENDED else "stored.{0}"
        return sql.SQL(f"{value if name in stored else 'NULL'} AS {{0}}").format(
            sql.Identifier(name)
        )

    columns = sql.SQL(", ").join(map(selected, schema))
    return bulk.copy_out(
        tx,
        "frauds.of_days",
        dict(schema),
        columns=AsIs(columns.as_string(tx.cursor)),
        days=days,
        batch_id=cutoff and cutoff.batch_id,
    )
