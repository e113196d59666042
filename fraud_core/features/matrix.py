"""The one way from rows to features, for training, scoring and backtests alike."""

from datetime import date

import polars as pl

from fraud_core.features import summaries, window
from fraud_core.features.catalogue import Feature, catalogue
from fraud_core.features.spec import CARD, FeatureSpec
from fraud_core.timeline.knowledge import Labels

LARGEST = 1e30  # well inside Float32, so that no value becomes infinite


def build(
    rows: pl.DataFrame,
    history: pl.DataFrame,
    labels: Labels,
    spec: FeatureSpec,
    day: date,
    night: date,
) -> pl.DataFrame:
    """The features of rows of one `day`, as `night` knew them.

    `history` is in the form of `window.compact` and includes the rows themselves. It may hold
    anything else too: what the night could not know is left out here.
    """
    features = catalogue(spec)
    columns = [_evaluate(rows, features, None)]
    if spec.keys:
        seen = window.visible(history, labels, spec, day, night)
        keys = window.compact(rows, spec)
        own = rows.select("amount").with_columns(keys[".second"])
        own = own.join(summaries.whole_window(seen), how="cross", maintain_order="left")
        for key in spec.keys:
            context = pl.concat([own, *_summarise(seen, keys, key, spec)], how="horizontal")
            if key == CARD:
                own = own.with_columns(context[".earlier_count"])
            has_key = pl.lit(keys[key].is_not_null())
            family = _evaluate(context, features, key)
            columns.append(family.select(pl.when(has_key).then(pl.all()).name.keep()))
    return pl.concat(columns, how="horizontal")


def _summarise(
    seen: pl.DataFrame, keys: pl.DataFrame, key: str, spec: FeatureSpec
) -> list[pl.DataFrame]:
    if key == CARD:
        return [
            summaries.track_record(seen, keys, CARD, spec),
            summaries.card_spending(seen, keys),
            summaries.card_velocity(seen, keys),
        ]
    meetings = [summaries.card_meets(seen, keys, key)] if spec.has_card else []
    if spec.roles[key] == "categorical":
        return [summaries.category(seen, keys, key), *meetings]
    record = summaries.track_record(seen, keys, key, spec)
    return [record, summaries.entity_today(seen, keys, key), *meetings]


def _evaluate(context: pl.DataFrame, features: list[Feature], about: str | None) -> pl.DataFrame:
    values = context.select(f.formula.alias(f.name) for f in features if f.about == about)
    numbers = pl.exclude(pl.String).cast(pl.Float64)
    # Nought over nought is no number, and says that there was nothing to compare with.
    return values.with_columns(numbers.fill_nan(None).clip(-LARGEST, LARGEST).cast(pl.Float32))
