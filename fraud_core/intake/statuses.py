"""Whether a payment was approved, and which stage of it a row records.

Words are compared without case, spaces or punctuation, so `SentForSettle` is `sent for settle`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from fraud_core.errors import Refused
from fraud_core.intake.header import quoted
from fraud_core.intake.reading import Faults, codes_in
from fraud_core.intake.texts import NO, YES, among, as_text, is_among
from fraud_core.settings import Settings
from fraud_core.settings.data import Event, File, header_key


def _words(text: str) -> frozenset[str]:
    return frozenset(map(header_key, text.split(",")))


# As a status. One that is pending is no decline: the money may yet be lost.
REVERSED = _words(
    "reversed, reversal, voided, void, canceled, cancelled, authorization expired, "
    "authorization reversed, auth reversed"
)
PENDING = _words(
    "authorised, authorized, pending, processing, uncaptured, requires capture, "
    "submitted for settlement, sent for settle, settling, settlement pending"
)
APPROVED = (REVERSED | PENDING) | _words(
    "approved, accepted, succeeded, success, successful, ok, paid, captured, partially captured, "
    "posted, cleared, complete, completed, settled, partially approved, refunded, "
    "partially refunded, disputed, chargeback"
)
DECLINED = _words(
    "declined, decline, refused, denied, rejected, failed, failure, blocked, error, incomplete, "
    "processor declined, gateway rejected, issuer declined, do not honor, do not honour, "
    "insufficient funds, not approved, not authorised, not authorized, unsuccessful"
)
# As the type of a row.
EVENTS: dict[Event, frozenset[str]] = {
    "purchase": _words(
        "purchase, sale, payment, charge, authorization, authorisation, auth, authorized, "
        "authorised, preauth, preauthorization, preauthorisation"
    ),
    "capture": _words(
        "capture, captured, completion, clearing, presentment, settlement, sent for settle, settled"
    ),
    "reversal": REVERSED | _words("cancel, cancellation, auth reversal, authorization reversal"),
    "refund": _words("refund, refunded, return, sent for refund, payment refund"),
}
# The ISO 8583 response codes that approve: in full, with identification, in part, for a VIP, or
# as a check of the card.
APPROVING_CODES = ("0", "00", "000", "8", "08", "10", "11", "85")

# With approved_values alone, values that are new refuse a file above this share of its rows.
MAX_NEW_SHARE = 0.2
# In the first file every value is new, so an unknown word is given the benefit of the doubt.
MAX_FIRST_SHARE = 0.5
NEW_ROWS_ALWAYS_ALLOWED = 4
_DECLINES_SEEN = "file.declines"


class Stages(NamedTuple):
    approved: pl.Series
    event: pl.Series
    # Rows whose type is a refund or a reversal, as against payments whose status is reversed.
    gives_back: pl.Series


def read_stages(
    cells: pl.DataFrame, settings: Settings, formats: dict[str, Any], faults: Faults
) -> Stages:
    columns, file = settings.columns, settings.file
    approved = pl.repeat(True, len(cells), eager=True)
    event = pl.repeat(None, len(cells), dtype=pl.String, eager=True)
    # A type column may be the status too, with declines as "Refused".
    is_shared = columns.event == columns.approved
    if columns.event:
        kind = as_text(cells[columns.event])
        event = _each(kind, lambda value: _event(value, file), pl.String)
        if not is_shared:
            unknown = kind.is_not_null() & event.is_null()
            faults.add_by_value(unknown, kind, "is in neither file.events nor file.keep")
    gives_back = event.is_in(["refund", "reversal"]).fill_null(False)
    if columns.approved:
        status = as_text(cells[columns.approved])
        voided = _each(status, lambda value: _is_reversal(value, file), pl.Boolean).fill_null(False)
        staged = voided | (event.is_not_null() & is_shared)
        approved = _read_approved(status, staged, file, formats, faults)
        # A refund that was cancelled gave nothing back, and does not reverse its payment.
        approved &= ~(voided & (event == "refund").fill_null(False))
        event = event.set(voided & ~gives_back, "reversal")
        # Its settlement may come with another time or description, and is no conflict then.
        is_pending = _each(status, lambda value: header_key(value) in PENDING, pl.Boolean)
        is_bare = (
            event.is_null() if columns.original_id else event.fill_null("purchase") == "purchase"
        )
        event = event.set(is_pending.fill_null(False) & is_bare & (not is_shared), "pending")
    return Stages(approved, event, gives_back)


def _each(text: pl.Series, meaning: Callable[[str], Any], kind: type[pl.DataType]) -> pl.Series:
    meanings = {value: meaning(value) for value in text.drop_nulls().unique()}
    return text.replace_strict(meanings, default=None, return_dtype=kind).cast(kind)


def _event(value: str, file: File) -> Event | None:
    listed = (event for event, values in file.events.items() if is_among(value, values))
    usual = (event for event, words in EVENTS.items() if header_key(value) in words)
    return next(listed, None) or next(usual, None)


def _is_reversal(status: str, file: File) -> bool:
    usual = header_key(status) in REVERSED and not is_among(status, file.declined_values or ())
    return usual or is_among(status, file.events.get("reversal", ()))


def _read_approved(
    status: pl.Series, staged: pl.Series, file: File, formats: dict[str, Any], faults: Faults
) -> pl.Series:
    """`staged` marks the rows whose status is an event, which only an approved payment has."""
    approves = among(status, file.approved_values or ())
    if file.approved_values and not file.declined_values:
        approves = approves | staged
        faults.add(status.is_null() & ~approves, f"{status.name} is blank")
        _refuse_new_declines(status.filter(~approves).drop_nulls(), len(status), file, formats)
        return approves

    def usually(value: str) -> bool | None:
        # Listed values may turn yes and no around, as in a column called "declined".
        yes, no = ((), ()) if file.declined_values else ((*YES, "00"), NO)
        if header_key(value) in APPROVED or is_among(value, yes):
            return True
        return False if header_key(value) in DECLINED or is_among(value, no) else None

    listed = pl.when(among(status, file.declined_values or ())).then(False)
    known = listed.when(approves | staged).then(True).otherwise(_each(status, usually, pl.Boolean))
    approved = pl.select(known).to_series()
    reason = "is in neither file.approved_values nor file.declined_values"
    faults.add_by_value(approved.is_null(), status, reason)
    return approved


def _refuse_new_declines(
    declines: pl.Series, rows: int, file: File, formats: dict[str, Any]
) -> None:
    """A decline is never alerted, so a renamed status must not turn a day into declines."""
    approving = file.approved_values or ()
    seen = formats.get(_DECLINES_SEEN)
    has_codes = is_among("00", approving) or is_among("000", approving)
    opposites = [
        no for yes, no in ((YES, NO), (NO, YES)) if all(is_among(v, yes) for v in approving)
    ]

    def is_new(value: str) -> bool:
        is_code = has_codes and len(value) <= 3 and value[-1].isdigit()
        if is_code:
            return value in APPROVING_CODES
        known = [*(seen or ()), *(word for words in opposites for word in words)]
        return header_key(value) not in DECLINED and not is_among(value, known)

    new = declines.filter(_each(declines, is_new, pl.Boolean))
    sounds_approved = _each(new, lambda value: header_key(value) in APPROVED, pl.Boolean)
    doubted = len(new) if seen is not None else sounds_approved.sum()
    is_large = doubted > MAX_NEW_SHARE * rows or len(new) > MAX_FIRST_SHARE * rows
    if is_large and len(new) > NEW_ROWS_ALWAYS_ALLOWED:
        raise Refused(
            f"{len(new):,} of {rows:,} rows have a new {declines.name}, which would make them "
            f"declines: {quoted(codes_in(new))}. In fraud.toml, add each to file.approved_values, "
            "or list the declines in file.declined_values."
        )
    if rows:
        formats[_DECLINES_SEEN] = sorted({*(seen or ()), *codes_in(new.filter(~sounds_approved))})
