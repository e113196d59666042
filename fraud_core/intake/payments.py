"""A payment's life: which rows are payments, which amend one, and which give money back.

An authorisation of 50 may be captured as 55 and later refunded in part. Whether those rows share
its id or point to it, they are one payment of 55, and one refund that cancels some of its loss.
"""

from collections.abc import Sequence

import polars as pl

ID = "transaction_id"
# Beside a reading's own columns. The dot keeps them apart from any of the user's.
EVENT, TARGET, OWN_ID = ".event", ".target", ".own_id"
REFUNDED_FIRST = ".refunded_first"
LIFE = {"event": EVENT, "original_id": TARGET}
GIVES_BACK = pl.col("amount") < 0
IS_REVERSED = pl.col(EVENT).eq_missing("reversal") & ~GIVES_BACK
# A purchase, or a row of no known kind, is at 0.
STAGES = {"pending": -1, "capture": 1, "reversal": 2}
STAGE = pl.col(EVENT).replace_strict(STAGES, default=0)
# Partial captures add up to at most this many times the authorisation. Beyond it, the last stands.
MOST_CAPTURED = 1.2
CHANGES = {
    ID: pl.String,
    "kind": pl.String,
    "amount": pl.Float64,
    "original_amount": pl.Float64,
    "approved": pl.Boolean,
    "is_reversed": pl.Boolean,
    "own_id": pl.String,
    "day": pl.Date,
}


def money(rows: pl.DataFrame) -> pl.Expr:
    """The amount as the file gave it, which no change of exchange rates alters."""
    return pl.coalesce(name for name in ("original_amount", "amount") if name in rows.columns)


def linked(rows: pl.DataFrame) -> pl.DataFrame:
    """A row that points to a payment takes that payment's id, unless it gives money back."""
    absent = (pl.lit(None, pl.String).alias(name) for name in LIFE.values() if name not in rows)
    points = (
        pl.col(TARGET).ne(pl.col(ID)) & pl.col(EVENT).ne_missing("purchase") & pl.col("approved")
    )
    amends = (points & ~GIVES_BACK).fill_null(False)
    return rows.with_columns(absent).with_columns(
        pl.when(amends).then(TARGET).otherwise(ID).alias(ID),
        pl.when(amends).then(ID).alias(OWN_ID),
        pl.when(points & GIVES_BACK).then(TARGET).alias(TARGET),
    )


def with_refund_ids(rows: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    """A refund under the id of its payment gets an id of its own, the same in every file.

    `stored` has the transaction_id and money of those that are stored.
    """
    if stored.is_empty() and not rows[ID].is_duplicated().any():
        return rows.with_columns(**{REFUNDED_FIRST: 0.0})
    own = money(rows)
    in_file = own.sort_by(GIVES_BACK, "occurred_at", "line").first().over(ID)
    first = pl.coalesce(
        pl.col(ID).replace_strict(stored[ID], stored["money"], default=None), in_file
    )
    is_other = ((own < 0) | (first < 0)) & (own != first)
    named = pl.format(
        "{} {} of {} at {}",
        ID,
        pl.when(GIVES_BACK).then(pl.lit("refund")).otherwise(pl.lit("payment")),
        own.abs(),
        pl.col("occurred_at").dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
    )
    return rows.with_columns(
        pl.when(is_other).then(named).otherwise(ID).alias(ID),
        # Its refund came first, and has the id. Labels that name it are meant for the payment.
        pl.when(is_other & ~GIVES_BACK).then(ID).otherwise(OWN_ID).alias(OWN_ID),
        pl.when(is_other & ~GIVES_BACK).then(-first).otherwise(0.0).alias(REFUNDED_FIRST),
        pl.when(is_other & GIVES_BACK)
        .then(pl.coalesce(TARGET, ID))
        .otherwise(TARGET)
        .alias(TARGET),
    )


def in_order_of_life(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.sort(STAGE, "occurred_at", "line")


def unseen_versions(rows: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
    """Of rows that repeat a payment's id, those with an amount or status that it has not had.

    `rows` are those of `sorting.compare`, and `earlier` is `amendments.later_versions`.
    """
    is_stage = pl.col(EVENT).is_in(["capture", "reversal"]).fill_null(False)
    # A capture that failed changes nothing, nor does an authorisation that comes after its capture.
    is_late = (pl.col("first.stage") > STAGE) & (
        pl.col("occurred_at") <= pl.col("first.occurred_at")
    )
    rows = in_order_of_life(rows).filter(pl.col("approved") | ~is_stage, ~is_late)
    version = [ID, ".money", "approved", ".is_reversed"]
    rows = rows.with_columns(**{".money": money(rows), ".is_reversed": IS_REVERSED})
    seen = earlier.select(ID, "money", "approved", "is_reversed")
    seen.columns = version
    is_first = (pl.col(".money") == pl.col("first.money")) & ~pl.col(".is_reversed")
    is_first &= pl.col("approved") == pl.col("first.approved")
    plain = (
        rows.filter(pl.col(OWN_ID).is_null(), ~is_first)
        .join(seen, on=version, how="anti", maintain_order="left")
        .unique(version, keep="first", maintain_order=True)
    )
    pointing = rows.filter(~pl.col(OWN_ID).is_in(earlier["own_id"].drop_nulls().implode()))
    pointing = pointing.unique(OWN_ID, keep="first", maintain_order=True)
    return in_order_of_life(pl.concat([plain, _summing_captures(pointing, earlier)]))


def _summing_captures(rows: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
    captured = earlier.drop_nulls("own_id").unique(ID, keep="last")
    is_capture = pl.col(EVENT).eq_missing("capture")
    before = pl.col(ID).replace_strict(captured[ID], captured["money"], default=0.0)
    total = before + (pl.col(".money") * is_capture).cum_sum().over(ID)
    adds_up = is_capture & (total <= pl.col("first.money") * MOST_CAPTURED) & (pl.col(".money") > 0)
    scale = pl.when(adds_up).then(total / pl.col(".money")).otherwise(1.0)
    amounts = pl.selectors.by_name("amount", "original_amount", ".money", require_all=False)
    return rows.with_columns((amounts * scale).round(4))


def as_changes(new: pl.DataFrame, versions: pl.DataFrame, refunds: pl.DataFrame) -> pl.DataFrame:
    """The rows of `fraud.amendments` for a file's new rows, later versions and linked refunds."""
    begun_late = new.filter(IS_REVERSED | pl.col(OWN_ID).is_not_null())
    described = [
        rows.with_columns(kind=pl.lit("version"), is_reversed=IS_REVERSED, own_id=OWN_ID)
        for rows in (begun_late, versions)
    ]
    described.append(
        new.filter(pl.col(REFUNDED_FIRST) > 0).with_columns(
            amount=pl.col(REFUNDED_FIRST) * pl.col("amount") / money(new),
            kind=pl.lit("refund"),
            is_reversed=False,
            own_id=OWN_ID,
        )
    )
    described.append(
        refunds.with_columns(
            -pl.selectors.by_name("amount", "original_amount", require_all=False),
            pl.col(TARGET).alias(ID),
            kind=pl.lit("refund"),
            is_reversed=pl.col(EVENT).eq_missing("reversal"),
            own_id=ID,
        )
    )
    every = [pl.DataFrame(schema=CHANGES), *(d.with_columns(day="business_day") for d in described)]
    # Versions keep their order, and money that is given back takes its place among them by time.
    time = pl.col("occurred_at")
    place = pl.when(kind="version").then(time.cum_max().over(ID)).otherwise(time)
    return pl.concat(every, how="diagonal").sort(place, maintain_order=True).select(list(CHANGES))


def refunds_with_payments(
    new: pl.DataFrame, purchases: pl.DataFrame, entities: Sequence[str]
) -> pl.DataFrame:
    """The new refunds whose payment is known, with its id as TARGET.

    One that names none takes the latest of `purchases` before it that has the same day, card,
    entities and amount. `purchases` are those of its day that are not refunded yet.
    """
    refunds = new.filter(GIVES_BACK, "approved")
    found = [refunds.drop_nulls(TARGET)]
    loose = refunds.filter(pl.col(TARGET).is_null()).drop_nulls("card_id")
    same = ["business_day", "card_id", *entities, ".size"]
    size = pl.col("amount").abs().alias(".size")
    purchases = purchases.filter(~pl.col(ID).is_in(found[0][TARGET].implode())).with_columns(size)
    pairs = (
        loose.with_columns(size)
        .join(purchases, on=same, nulls_equal=True, suffix=".paid")
        .filter(pl.col("occurred_at") >= pl.col("occurred_at.paid"))
        .sort(
            "occurred_at",
            ID,
            "occurred_at.paid",
            f"{ID}.paid",
            descending=[False, False, True, True],
        )
    )
    payment_of: dict[str, str] = {}
    taken = set()
    for refund, payment in pairs.select(ID, f"{ID}.paid").iter_rows():
        if refund not in payment_of and payment not in taken:
            payment_of[refund] = payment
            taken.add(payment)
    target = pl.col(ID).replace_strict(payment_of, default=None, return_dtype=pl.String)
    found.append(loose.with_columns(target.alias(TARGET)).drop_nulls(TARGET))
    return pl.concat(found)
