"""What a night's window says about each row's card, entities and categories.

Each function returns one row for each of `rows`, in their order. The window's own columns start
with a dot, which no column of the user's can.
"""

import numpy as np
import polars as pl

from fraud_core.features.spec import CARD, WINDOWS, FeatureSpec

MINUTES = (10, 60, 24 * 60)
UNUSUAL = 3  # times the card's usual amount
RECENT_DAYS = (1, 7, 14)

AGE, SECOND, SIZE, LOG_SIZE = map(pl.col, (".age", ".second", ".size", ".log_size"))
PAID, DECLINED, FRAUD, GENUINE = map(pl.col, (".paid", ".declined", ".fraud", ".genuine"))
TODAY, EARLIER = AGE == 0, AGE > 0
# An earlier payment that is not known to be a fraud.
USUAL = EARLIER & PAID & ~FRAUD


def _only(condition: pl.Expr, value: pl.Expr) -> pl.Expr:
    return pl.when(condition).then(value)


def _about(window: pl.DataFrame, rows: pl.DataFrame, key: str) -> pl.LazyFrame:
    return window.lazy().filter(pl.col(key).is_in(rows[key].drop_nulls().unique().implode()))


def _for_rows(rows: pl.DataFrame, key: str, *summaries: pl.LazyFrame) -> pl.DataFrame:
    joined = rows.lazy().select(key)
    for summary in summaries:
        joined = joined.join(summary, on=key, how="left", maintain_order="left")
    return joined.drop(key).collect()


def _usual_amount() -> dict[str, pl.Expr]:
    return {
        ".usual_count": USUAL.sum(),
        ".usual_log_sum": _only(USUAL, LOG_SIZE.cast(pl.Int64)).sum(),
    }


def track_record(
    window: pl.DataFrame, rows: pl.DataFrame, key: str, spec: FeatureSpec
) -> pl.DataFrame:
    """A card's or an entity's activity, and its known frauds and genuine uses."""
    within = {days: spec.label_lag + days > AGE for days in WINDOWS}
    past = _about(window, rows, key)
    activity = (
        past.group_by(key)
        .agg(
            **_usual_amount(),
            **{f".count_{days}": (days > AGE).sum() for days in WINDOWS},
            **{f".genuine_{days}": (GENUINE & within[days]).sum() for days in WINDOWS},
            **{".last_genuine": _only(GENUINE, SECOND).max()},
        )
        .collect()
        .lazy()
    )
    in_run = (pl.col(".last_genuine") < SECOND).fill_null(True)
    frauds = (
        window.lazy()
        .filter(FRAUD)
        .join(activity.select(key, ".last_genuine"), on=key)
        .group_by(key)
        .agg(
            **{f".frauds_{days}": within[days].sum() for days in WINDOWS},
            **{
                ".first_fraud": SECOND.min(),
                ".last_fraud": SECOND.max(),
                ".run_length": in_run.sum(),
                ".run_start": _only(in_run, SECOND).min(),
            },
        )
    )
    return _for_rows(rows, key, activity, frauds)


def entity_today(window: pl.DataFrame, rows: pl.DataFrame, key: str) -> pl.DataFrame:
    today = window.lazy().filter(TODAY).group_by(key)
    return _for_rows(rows, key, today.agg(**{".declines_today": DECLINED.sum()}))


def category(window: pl.DataFrame, rows: pl.DataFrame, key: str) -> pl.DataFrame:
    counts = {".count": pl.len(), ".frauds": FRAUD.sum(), ".genuine": GENUINE.sum()}
    return _for_rows(rows, key, window.lazy().group_by(key).agg(**_usual_amount(), **counts))


def card_spending(window: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    past = _about(window, rows, CARD)
    habits = (
        past.group_by(CARD)
        .agg(
            **{f".spend_{days}": _only(PAID & (days > AGE), SIZE).sum() for days in WINDOWS},
            **{
                ".usual_size": _only(USUAL, SIZE).median(),
                ".largest_genuine": _only(GENUINE & PAID, SIZE).max(),
                ".earlier_count": EARLIER.sum(),
                ".last_earlier": _only(EARLIER, SECOND).max(),
            },
        )
        .collect()
        .lazy()
    )
    unusual = UNUSUAL * pl.col(".usual_size") < SIZE
    lately = (
        window.lazy()
        .filter(RECENT_DAYS[-1] > AGE)
        .join(habits.select(CARD, ".usual_size"), on=CARD)
        .group_by(CARD)
        .agg(
            **{f".unusual_{days}": (unusual & (days > AGE)).sum() for days in RECENT_DAYS},
            **{
                ".largest_today": _only(TODAY, SIZE).max(),
                ".smallest_today": _only(TODAY, SIZE).min(),
                ".largest_lately": _only(EARLIER & (AGE < 3), SIZE).max(),
                ".declines_today": (TODAY & DECLINED).sum(),
            },
        )
    )
    return _for_rows(rows, CARD, habits, lately)


def card_velocity(window: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """The card's count and spend in the minutes around each row: one sort, then binary search."""
    # A day of 23 hours puts the last 24 in three business days.
    recent = _about(window, rows, CARD).filter(AGE <= 2).select(CARD, SECOND, SIZE * PAID).collect()
    cards = recent[CARD].unique().sort()
    origin = rows[".second"].min() or 0

    def on_one_line(frame: pl.DataFrame) -> np.ndarray:
        """Each card's seconds on a stretch of its own, far from the next card's."""
        number = cards.search_sorted(frame[CARD].fill_null(0)).cast(pl.Int64)
        return (number * 2**24 + frame[".second"] - origin).to_numpy()

    unsorted = on_one_line(recent)
    order = np.argsort(unsorted)
    line = np.concatenate([[-(2**60)], unsorted[order], [2**60]])
    spent = np.cumsum(np.concatenate([[0, 0], recent[".size"].to_numpy()[order]]))
    at = on_one_line(rows)
    after = np.searchsorted(line, at, "right")

    columns = {}
    for minutes in MINUTES:
        start = np.searchsorted(line, at - minutes * 60, "right")
        columns[f".count_{minutes}m"] = after - start
        columns[f".spend_{minutes}m"] = spent[after] - spent[start]
    columns[".count_next_hour"] = np.searchsorted(line, at + 3600, "right") - after
    columns[".since_previous"] = at - line[np.maximum(after - 2, 0)]
    columns[".until_next"] = line[after] - at
    gaps = pl.col(".since_previous", ".until_next")
    return pl.DataFrame(columns).with_columns(_only(gaps < 2**23, gaps).name.keep())


def card_meets(window: pl.DataFrame, rows: pl.DataFrame, key: str) -> pl.DataFrame:
    """How often the card met this entity or category on earlier days."""
    pair = (pl.col(CARD) ^ pl.col(key).hash(1)).alias(".pair")
    pairs = rows.select(pair)
    met = _about(window.select(pair, AGE), pairs, ".pair").group_by(".pair")
    return _for_rows(pairs, ".pair", met.agg(**{".met": EARLIER.sum()}))


def whole_window(window: pl.DataFrame) -> pl.DataFrame:
    """One row: the totals that a category is compared with, and the days there is data for."""
    days = AGE.unique()
    return window.select(
        **{f".days_{span}": (days < span).sum() for span in WINDOWS},
        **{".all_count": pl.len(), ".all_frauds": FRAUD.sum(), ".all_genuine": GENUINE.sum()},
    )
