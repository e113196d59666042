"""Whole tables of some days, as frames with whichever columns the database has."""

from datetime import date
from typing import Literal

import polars as pl
from psycopg2 import extensions

from fraud_core.store import bulk
from fraud_core.store.database import Transaction

Table = Literal["transactions", "scores", "labels", "ledger"]

_KINDS = {
    pl.Boolean(): extensions.BOOLEAN.values,
    pl.Int64(): extensions.INTEGER.values + extensions.LONGINTEGER.values,
    pl.Float64(): extensions.FLOAT.values + extensions.DECIMAL.values,
    pl.Date(): extensions.PYDATE.values,
    pl.Datetime("us", "UTC"): extensions.PYDATETIMETZ.values,
}
_DTYPES = {type_code: dtype for dtype, type_codes in _KINDS.items() for type_code in type_codes}


def read(tx: Transaction, table: Table, first_day: date, last_day: date) -> pl.DataFrame:
    name = f"frames.{table}"
    tx.execute(name, first_day=None, last_day=None)  # no rows, only their types
    schema = {each.name: _DTYPES.get(each.type_code, pl.String) for each in tx.cursor.description}
    return bulk.copy_out(tx, name, schema, first_day=first_day, last_day=last_day)
