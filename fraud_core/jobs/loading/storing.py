"""Typed rows meet the store: each is added, amends a payment, or repeats one."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import polars as pl

from fraud_core.intake import payments, plausibility, sorting
from fraud_core.intake.payments import EVENT, GIVES_BACK, ID, OWN_ID, REFUNDED_FIRST, TARGET
from fraud_core.settings import Settings
from fraud_core.settings.data import stored_name
from fraud_core.store import amendments, facts, labels, parts, repeats, transactions
from fraud_core.store.database import Transaction
from fraud_core.store.files import Batch

TOO_OLD = "its day is older than the retention setting keeps"
ROW_ID = pl.col("first.row_id")
CONTENT = {
    "occurred_at": pl.Datetime("us", "UTC"),
    "business_day": pl.Date(),
    "amount": pl.Float64(),
    "approved": pl.Boolean(),
}


@dataclass(frozen=True)
class Sorted:
    read: pl.DataFrame
    new: pl.DataFrame
    versions: pl.DataFrame  # that amend a payment
    rejects: pl.DataFrame  # line, reason
    again: pl.DataFrame  # all whose id was stored or came before, as `sorting.compare` gives them
    filled: dict[int, pl.DataFrame]  # by part
    same_days: pl.DataFrame  # the stored rows of the new rows' days

    @property
    def stored(self) -> int:
        return len(self.new) + len(self.versions)

    @property
    def duplicates(self) -> int:
        return len(self.read) - self.stored - len(self.rejects)

    def amounts_changed(self) -> pl.DataFrame:
        """For each stored day: its `rows` that came again, those `amended`, and those `large`ly."""
        before, after = pl.col("first.money"), pl.col(".money")
        changed = self.versions.filter(before != after, ~pl.col(".is_reversed"))
        large = changed.filter(plausibility.is_large(before, after))
        return (
            self.again.drop_nulls("first.row_id")
            .group_by("first.business_day")
            .agg(
                rows=pl.len(),
                amended=pl.col("line").is_in(changed["line"].implode()).sum(),
                large=pl.col("line").is_in(large["line"].implode()).sum(),
            )
        )


@dataclass(frozen=True)
class Touched:
    """What the ledger must look at again."""

    days: set[date]
    payments: pl.DataFrame  # that were amended


def entities(settings: Settings) -> list[str]:
    return [stored_name(name) for name in settings.columns.entities]


def sort_out(tx: Transaction, read: pl.DataFrame, settings: Settings) -> Sorted:
    """`read` may have the columns of `payments.LIFE`, under their dotted names."""
    rows = payments.linked(read)
    is_old = rows["business_day"] < facts.kept_from(tx)
    rows, too_old = rows.filter(~is_old), rows.filter(is_old)["line"]
    stored = repeats.stored_ids(tx, rows[ID])
    named = payments.with_refund_ids(rows, stored.drop_nulls())
    if len(renamed := named[ID].filter(named[ID] != rows[ID])):
        stored = pl.concat([stored, repeats.stored_ids(tx, renamed)]).unique(ID)

    is_known = named[ID].is_in(stored[ID].implode())
    new, repeated = sorting.split_off_repeats(named.filter(~is_known))
    context = [stored_name(name) for name in settings.columns.context]
    firsts = new.filter(pl.col(ID).is_in(repeated[ID].implode()))
    compared, filled = [sorting.compare(repeated, firsts, context).rows], {}
    known = named.filter(is_known).join(stored.select(ID, part=parts.PART_ID), on=ID)
    groups = known.drop_nulls("part").partition_by("part", as_dict=True, include_key=False)
    for part in parts.with_ids(tx, (part_id for (part_id,) in groups)):
        originals = parts.read_whole(tx, part.part_id).with_columns(business_day=part.business_day)
        later = parts.filled_in_columns(tx, part.part_id)
        found = sorting.compare(groups[(part.part_id,)], originals, context, later)
        compared.append(found.rows)
        if len(found.filled):
            filled[part.part_id] = found.filled
    again = pl.concat(compared)

    agreeing = again.filter(~pl.col("is_conflict"))
    changed = agreeing.filter(~pl.col("is_same"))
    earlier = amendments.later_versions(tx, changed["first.business_day"].unique())
    also_fraud = pl.col(ID).is_in(agreeing.filter("is_fraud")[ID].implode())
    rejects = [(again.filter("is_conflict")["line"], sorting.CONFLICT), (too_old, TOO_OLD)]
    return Sorted(
        read,
        new.with_columns(pl.col("is_fraud") | also_fraud),
        payments.unseen_versions(changed, earlier),
        pl.concat(lines.to_frame().with_columns(reason=pl.lit(why)) for lines, why in rejects),
        again,
        filled,
        _stored_on(tx, new["business_day"].unique(), settings),
    )


def store(tx: Transaction, found: Sorted, batch: Batch, settings: Settings) -> Touched:
    """The caller holds the `arrivals` lock."""
    changes = payments.as_changes(found.new, found.versions, _refunds(tx, found, settings))
    rows = found.new.drop(TARGET, OWN_ID, REFUNDED_FIRST)
    transactions.add(tx, rows if rows[EVENT].count() else rows.drop(EVENT), batch)
    amended = amendments.add(tx, changes, batch.batch_id)
    labels.match_early_labels(tx)
    for part_id, values in found.filled.items():
        transactions.fill_in(tx, part_id, values)
    repeated = found.again.drop_nulls("first.row_id")
    _record_repeats(tx, found, repeated, batch.batch_id)
    days = _label_repeats(tx, repeated, batch) if batch.has_labels and len(repeated) else set()
    return Touched(days, amended)


def _stored_on(tx: Transaction, days: Iterable[date], settings: Settings) -> pl.DataFrame:
    schema = pl.Schema(CONTENT | dict.fromkeys([ID, "card_id", *entities(settings)], pl.String()))
    wanted = set(days)
    stored = parts.between(tx, min(wanted), max(wanted)) if wanted else []
    found = (
        parts.read(tx, part, schema).with_columns(batch_id=pl.lit(part.batch_id, pl.Int64))
        for part in stored
        if part.business_day in wanted
    )
    return pl.concat(
        [pl.DataFrame(schema=schema).with_columns(batch_id=pl.lit(0, pl.Int64)), *found]
    )


def _refunds(tx: Transaction, found: Sorted, settings: Settings) -> pl.DataFrame:
    loose = found.new.filter(GIVES_BACK, pl.col(TARGET).is_null())
    keys = ["business_day", "card_id"]
    # Rows that an earlier file brought may lack a column that was named since.
    names = [name for name in entities(settings) if name in found.new]
    columns = [ID, "occurred_at", "amount", "approved", *keys, *names]
    purchases = pl.concat(
        rows.select(columns).join(loose, on=keys, how="semi")
        for rows in (found.new, found.same_days)
    )
    refunded = amendments.refunded(tx, purchases["business_day"].unique())
    purchases = purchases.filter("approved", ~GIVES_BACK, ~pl.col(ID).is_in(refunded))
    return payments.refunds_with_payments(found.new, purchases, names)


def _label_repeats(tx: Transaction, repeated: pl.DataFrame, batch: Batch) -> set[date]:
    """Stored rows that are sent again with a label column bring their labels."""
    rows = (
        repeated.filter(~pl.col("is_conflict"))
        .group_by(ID, row_id=ROW_ID, business_day="first.business_day")
        .agg(pl.col("is_fraud").any())
        .sort("row_id")
    )
    frauds = labels.not_yet_from_column(tx, rows.filter("is_fraud").drop("is_fraud"))
    labels.add_from_column(tx, frauds, batch)
    parts.add_label_column(tx, rows["row_id"], batch.batch_id, batch.first_night)
    return set(frauds["business_day"])


def _record_repeats(tx: Transaction, found: Sorted, repeated: pl.DataFrame, batch_id: int) -> None:
    """So that they can be loaded again if the file that they repeat is retracted."""
    repeated = repeated.with_columns(row_id=ROW_ID).with_columns(part=parts.PART_ID)
    changed = found.read.join(repeated.filter(~pl.col("is_same")).select("line", "part"), on="line")
    changes = changed.partition_by("part", as_dict=True, include_key=False)
    for (part_id,), rows in repeated.partition_by("part", as_dict=True).items():
        filled = found.filled.get(part_id, rows.select("row_id").clear())
        is_filled = pl.col("row_id").is_in(filled["row_id"].implode())
        same = rows.filter("is_same").with_columns(is_filled=is_filled)
        names = [name for name in filled.columns if name != "row_id"]
        repeats.add(tx, repeats.Repeat(batch_id, part_id, same, changes.get((part_id,)), names))
