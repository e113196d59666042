"""A guess, written as a commented `fraud.toml`."""

import textwrap
from collections import defaultdict
from typing import Any

import tomlkit

from fraud_core.intake.sample.draft import Guess
from fraud_core.settings.data import LabelSettings
from fraud_core.settings.money import Costs
from fraud_core.settings.review import Review

# Each key with an example and a comment. A key that was not guessed is written commented out.
_TABLES: dict[str, dict[str, tuple[Any, str]]] = {
    "columns": {
        "id": ("transaction_id", "without one, an id is made from the row"),
        "time": ("time", "id, time and card may each be a list of columns"),
        "amount": ("amount", "negative for a refund"),
        "label": ("is_fraud", "daily files may lack it"),
        "card": ("card_id", "a card number is stored as a token"),
        "approved": ("approved", "declines feed features and lose nothing"),
        "event": ("type", "purchase, capture, reversal or refund"),
        "original_id": ("parent_id", "the payment that such a row points to"),
        "currency": ("currency", "needs file.rates"),
        "entities": ([], "other things with a history: merchant, device"),
        "numeric": ([], ""),
        "categorical": ([], ""),
        "times": (["signed_up"], "earlier times, each used as its age"),
        "context": (["account"], "shown to reviewers, never modelled"),
    },
    "file": {
        "encoding": ("cp1252", "of files that are not Unicode"),
        "day_first": (True, "03/04/2026 is the 3rd of April"),
        "decimal": (",", "1,234 is a little over one"),
        "timezone": ("UTC", "of times with no offset, if not the one above"),
        "time_origin": (
            tomlkit.datetime("2020-01-01T00:00:00Z"),
            "a numeric time counts from here",
        ),
        "time_unit": ("seconds", ""),
        "define": ({"net": "number(gross) - number(tip)"}, "a column made by an SQL expression"),
        "amount_scale": (-1, "multiplies amounts: 0.01 for cents"),
        "minor_units": (True, "amounts are in cents, yen or fils, by currency"),
        "rates": ({"EUR": 1.0, "USD": 0.9}, "the worth of each currency in that of [costs]"),
        "approved_values": (["Paid"], "besides the usual words"),
        "declined_values": (["Failed"], "a status in neither list rejects its row"),
        "fraud_values": (["fraud"], "the values of the label that mean fraud"),
        "events": ({"refund": ["Credit"]}, "besides the usual words"),
        "keep": ({"mode": ["Live"]}, "other rows are skipped, and counted"),
        "plain_ids": (True, "true if the ids are long numbers, never cards"),
        "max_bad_share": (0.05, "a file with more bad rows is refused"),
    },
    "labels": {
        "delay_days": (
            LabelSettings().delay_days,
            "until nearly all of a day's frauds are reported",
        ),
        "final_days": (LabelSettings().final_days, "until a day's savings are final"),
        "id": ("Payment ID", "these four map a processor's dispute report"),
        "reported_at": ("Dispute Date", ""),
        "is_fraud": ("Reason", ""),
        "fraud_values": (["fraudulent"], ""),
    },
    "costs": {
        "review": (Costs().review, "of one case, fraud or not"),
        "recovery_rate": (
            Costs().recovery_rate,
            "share of an alerted fraud's loss that is avoided",
        ),
        "fraud_fee": (Costs().fraud_fee, "lost per fraud on top of its amount"),
        "per": ("card", "one review covers a card's day; unset: a single alert"),
    },
    "review": {
        "daily_capacity": (100, "cases a day; unset: no limit"),
        "expire_days": (Review().expire_days, "an unreviewed alert then leaves the queue"),
    },
    "retention": {"days": (730, "older transactions are deleted; unset: kept")},
}
_WIDTH = 80
_TOP = """\
# Written by `fraud init`. Check the guesses, and set [costs] to your own.

timezone = "UTC"                # of business days, and of times that carry no offset
inbox = "inbox"                 # transaction files; label files go in inbox/labels"""


def render(guess: Guess, costs: Costs) -> str:
    chosen = {
        "columns": guess.columns,
        "file": guess.file,
        "labels": LabelSettings().model_dump(include={"delay_days", "final_days"}),
        "costs": costs.model_dump() | ({"per": "card"} if guess.has_real_cards else {}),
    }
    lines = [_TOP]
    for table, keys in _TABLES.items():
        lines += ["", f"[{table}]"]
        values = chosen.get(table, {})
        for key, (example, comment) in keys.items():
            value = values.get(key, example)
            # An expression is long, so each has a line of its own.
            pairs = {f"{key}.{k}": v for k, v in value.items()} if key == "define" else {key: value}
            for name, item in pairs.items():
                line = f"{'' if key in values else '# '}{name} = {_toml(item)}"
                lines.append(f"{line:<30}  # {comment}" if comment else line)
        if table == "columns":
            lines += [f"# {line}" for line in left_out_lines(guess)]
    return "\n".join(lines) + "\n"


def left_out_lines(guess: Guess) -> list[str]:
    by_reason = defaultdict(list)
    for name, reason in guess.left_out.items():
        by_reason[reason].append("".join(filter(str.isprintable, name)))
    paragraphs = (f"Left out ({why}): {', '.join(names)}" for why, names in by_reason.items())
    return [line for text in paragraphs for line in textwrap.wrap(text, 96, subsequent_indent="  ")]


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{tomlkit.key(key).as_string()} = {_toml(item)}" for key, item in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, str) and '"' in value and value.isprintable() and "'''" not in value:
        return f"'''{value}'''"  # which spares each quotation mark a backslash
    text = tomlkit.item(value).as_string()
    if not isinstance(value, list) or len(text) < _WIDTH:
        return text
    rows = [""]
    for item in value:
        if len(rows[-1]) > _WIDTH - 10:
            rows.append("")
        rows[-1] += f" {_toml(item)},"
    return "[\n" + "".join(f"   {row}\n" for row in rows) + "]"
