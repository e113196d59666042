"""One night's search for attacks, in every entity column."""

from collections.abc import Sequence
from datetime import date, timedelta

import polars as pl

from fraud_core.decisions.incidents.card_testing import find_testing
from fraud_core.decisions.incidents.common_point import find_common_points
from fraud_core.decisions.incidents.sighting import Sighting

LOOKBACK_DAYS = 60


def row_schema(entities: Sequence[str]) -> pl.Schema:
    """Names are categorical, since weeks of rows are held and grouped."""
    own = {"row_id": pl.Int64(), "business_day": pl.Date(), "amount": pl.Float64()}
    names = dict.fromkeys(["card_id", *entities], pl.Categorical())
    return pl.Schema([*own.items(), ("approved", pl.Boolean()), *names.items()])


def first_day_seen(night: date) -> date:
    return night - timedelta(LOOKBACK_DAYS - 1)


def sightings(
    rows: pl.DataFrame, frauds: pl.Series, entities: Sequence[str], night: date
) -> list[Sighting]:
    """`rows`, and `frauds` as row ids, are what had arrived by that night."""
    rows = rows.filter(pl.col("business_day").is_between(first_day_seen(night), night))
    return [
        sighting
        for entity in entities
        for sighting in (
            *find_testing(rows, entity, night),
            *find_common_points(rows, frauds, entity, night),
        )
    ]
