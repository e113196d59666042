"""The report is made to be forwarded, so it quotes no value from the user's own columns.

Nothing says which of them name a person: a customer id can be an entity, a category or a number.
"""

import re
from collections.abc import Collection, Mapping
from typing import Any

_NUMBER = r"-?\d[\d.]*(?:e[-+]\d+)?"


def reasons_without_values(reasons: str, values: Mapping[str, str | float]) -> str:
    """`customer K17 is busy; country is BR` becomes `this customer is busy; country stands out`."""
    for column, value in sorted(values.items(), key=lambda item: -len(str(item[1]))):
        # Longest first, since one value may hold another column's name and value.
        name = rf"(?<!\w){re.escape(column)}"
        if isinstance(value, str):
            quoted = rf"{re.escape(value)}(?![^\s;])"
            reasons = re.sub(f"{name} {quoted}", f"this {column}", reasons)
        else:
            quoted = _NUMBER
        reasons = re.sub(f"{name} is {quoted}", f"{column} stands out", reasons)
    return reasons


def curves_without_values(curves: dict[str, Any], categories: Collection[str]) -> dict[str, Any]:
    """A category's bars are labelled with its values. A number's are rounded ranges, and stay."""
    if not curves:
        return curves
    shown = [chart for chart in curves["distributions"] if chart["feature"] not in categories]
    return curves | {"distributions": shown}
