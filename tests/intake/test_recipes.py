"""Each recipe in the manual, on the rows that it shows."""

import re
import tomllib
from pathlib import Path

import pytest

RECIPES = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text().split("\n## ")[1:]
# Each row's time in UTC, amount, approval and event; then each label file's source and frauds.
EXPECTED = {
    "Stripe": (
        [("09:30:00", 1200, True, None), ("09:41:10", 55, True, "reversal"),
         ("10:02:45", 19.99, False, None)],
        [("warnings", ["ch_1"]), ("disputes", ["ch_1"])],
    ),
    "Adyen": (
        [("09:30:01", 80, True, "purchase"), ("17:00:00", 75, True, "capture"),
         ("20:15:00", -20, True, "refund"), ("10:00:00", 12, False, None)],
        [("labels", ["KHQC5N7G84BLNK43"])],
    ),
    "PayPal": ([("09:30:00", 45, True, "purchase"), ("12:00:00", -15, True, "refund")], []),
    "An issuer's authorisation log": (
        [("09:30:00", 2500, True, "purchase"), ("09:35:00", -2500, True, "reversal"),
         ("00:15:30", 12.99, False, "purchase"), ("14:10:05", -5, True, "refund")],
        [],
    ),
}  # fmt: skip


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.split("\n")[0])
def test_a_recipe_reads_its_rows(read, labels, recipe):
    toml, payments, *label_files = re.findall(r"(?ms)^```\w+\n(.*?)^```", recipe)
    tables = tomllib.loads(toml)
    tables["columns"] = {"label": None, "entities": []} | tables["columns"]
    rows, reports = EXPECTED[recipe.split("\n")[0]]

    reading = read(payments, **tables)
    found = reading.rows["occurred_at", "amount", "approved", "event"].rows()
    assert [(f"{at:%H:%M:%S}", *rest) for at, *rest in found] == rows
    readings = [labels(content, **tables) for content in label_files]
    assert [
        (r.source, r.rows.filter("is_fraud")["transaction_id"].to_list()) for r in readings
    ] == reports
    assert all(each.rejects.is_empty() for each in (reading, *readings))
