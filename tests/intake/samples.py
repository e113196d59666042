"""Small files and settings for the tests of reading."""

import csv
import io

from fraud_core.settings import Settings

KEY = b"a key for the tests"
VISA, MASTERCARD, AMEX = "4111111111111111", "5555555555554444", "378282246310005"
HEADER = ["id", "time", "card", "merchant", "amount", "fraud"]
ROWS = [
    ["000123", "2026-03-14 09:30:00", VISA, "Café Müller", "1234.56", "0"],
    ["123", "2026-03-14 13:05:09", "596", "Smith, Jones; Co", "-12.00", "1"],
    ["124", "2026-03-15 00:00:00", "", "NULL", "0.99", "0"],
]
COLUMNS = {"id": "id", "time": "time", "amount": "amount", "card": "card", "label": "fraud"}


def settings(columns=None, **tables):
    merged = COLUMNS | {"entities": ["merchant"]} | (columns or {})
    return Settings.model_validate({"columns": merged, **tables})


def as_csv(rows=ROWS, header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return text.getvalue()


def with_columns(**columns):
    """A file of ordinary rows but for these columns, which may be new."""
    count = len(next(iter(columns.values())))
    ordinary = {
        "id": range(count),
        "time": ["2026-03-14 09:30:00"] * count,
        "card": [f"c{number % 7}" for number in range(count)],
        "merchant": ["shop"] * count,
        "amount": [f"{20 + number % 30}.50" for number in range(count)],
        "fraud": [0] * count,
    } | columns
    return as_csv(zip(*ordinary.values(), strict=True), list(ordinary))


def stored(reading):
    return reading.rows.drop("line").rows(named=True)
