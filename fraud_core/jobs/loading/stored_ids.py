"""Every file calls a transaction by the id under which it is stored.

Id 41111111111111111229 is sealed, since its row shows it to be a card number and an expiry. Its
chargeback has no card column, and looks like any long id. So a label tries each spelling of its id
against the store. If its transaction has not come yet, it waits sealed and is renamed on arrival.
"""

from dataclasses import replace

import polars as pl

from fraud_core import privacy
from fraud_core.intake.reading import Reading
from fraud_core.settings import Settings
from fraud_core.store import id_spellings
from fraud_core.store.database import Transaction

ID = "transaction_id"


def for_transactions(tx: Transaction, reading: Reading, settings: Settings, key: bytes) -> Reading:
    """A row that was stored under its written id keeps that id, and so stays a duplicate."""
    if len(reading.written_ids):
        rows = reading.rows.select(ID, "business_day").join(reading.written_ids, on=ID)
        days = id_spellings.stored_days(tx, rows["business_day"].unique().to_list())
        rows = rows.filter(pl.col("business_day").is_in(days))
        reading = _renamed(reading, _stored(tx, dict(rows.select(ID, "written").rows())))
    if "original_id" in settings.columns.life:
        originals = _as_stored(tx, reading.rows["original_id"], reading, key)
        reading = _renamed(reading, originals, "original_id")
    _rename_waiting_labels(tx, reading, key)
    return reading


def for_labels(tx: Transaction, reading: Reading, key: bytes) -> Reading:
    ids = reading.rows[ID]
    names, written = _as_stored(tx, ids, reading, key), dict(reading.written_ids.rows())
    long = set(ids.filter(privacy.holds_long_number(ids)))
    if unmatched := (long | written.keys()) - names.keys():
        waiting = set(id_spellings.waiting_labels(tx)[ID])
        for id in unmatched:
            if written.get(id, id) in waiting:
                names[id] = written.get(id, id)
            elif id in long and privacy.could_hide_card_number(id):
                names[id] = privacy.seal(id, key)
    return _renamed(reading, names)


def _as_stored(tx: Transaction, ids: pl.Series, reading: Reading, key: bytes) -> dict[str, str]:
    """Of the ids that have several spellings, the stored spelling of each that is stored."""
    long = ids.filter(privacy.holds_long_number(ids)).unique().to_list()
    written = dict(reading.written_ids.filter(pl.col(ID).is_in(ids.implode())).rows())
    sealed = {id: privacy.seal(id, key) for id in long}
    names: dict[str, str] = {}
    # Sealed comes first, so that the card numbers in such ids are not sent to the server.
    for spellings in (sealed, {id: id for id in (*long, *written)}, written):
        names |= _stored(tx, {id: name for id, name in spellings.items() if id not in names})
    return names


def _stored(tx: Transaction, spellings: dict[str, str]) -> dict[str, str]:
    stored = set(
        id_spellings.stored_among(tx, pl.Series(list(spellings.values()), dtype=pl.String))
    )
    return {id: name for id, name in spellings.items() if name in stored}


def _renamed(reading: Reading, names: dict[str, str], column: str = ID) -> Reading:
    if not names:
        return reading
    return replace(reading, rows=reading.rows.with_columns(pl.col(column).replace(names)))


def _rename_waiting_labels(tx: Transaction, reading: Reading, key: bytes) -> None:
    waiting, ids = id_spellings.waiting_labels(tx), reading.rows[ID]
    spellings = reading.written_ids.filter(pl.col(ID).is_in(ids.implode()))
    seals = waiting[ID].filter(waiting[ID].str.contains(f"^{privacy.TOKEN}$"))
    if len(seals):
        # A seal ends in its id's last four digits, which spares making one for most ids.
        long = ids.filter(privacy.holds_long_number(ids))
        long = long.filter(privacy.digits_of(long).str.tail(4).is_in(seals.str.tail(4).implode()))
        sealed = pl.Series("written", [privacy.seal(id, key) for id in long], pl.String)
        spellings = pl.concat([spellings, pl.DataFrame([long, sealed])])
    renamed = waiting.rename({ID: "written"}).join(spellings, on="written")
    if len(renamed):
        id_spellings.rename_labels(tx, renamed["label_id"].to_list(), renamed[ID].to_list())
