"""A workspace as pandas frames. `fraud_core.open_workspace` gives one; see docs/python.md."""

from datetime import date, datetime
from typing import Literal

import pandas as pd
import polars as pl

from fraud_core.errors import FraudError
from fraud_core.features.catalogue import catalogue
from fraud_core.features.spec import FeatureSpec
from fraud_core.jobs.as_known import as_known
from fraud_core.jobs.retraining import champions
from fraud_core.store import frames, registry
from fraud_core.workspace import Workspace

Day = date | str


class Frames:
    """Days are business days, as dates or as text such as "2025-03-01". Both ends are included."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def __repr__(self) -> str:
        return f"open_workspace({str(self._workspace.config)!r})"

    def transactions(self, first_day: Day = date.min, last_day: Day = date.max) -> pd.DataFrame:
        """One row for each stored transaction, with its latest amount and every named column."""
        return self._read("transactions", first_day, last_day)

    def scores(self, first_day: Day = date.min, last_day: Day = date.max) -> pd.DataFrame:
        """One row for each scored transaction. Only an alert has an `alert_status`."""
        return self._read("scores", first_day, last_day)

    def labels(self, first_day: Day = date.min, last_day: Day = date.max) -> pd.DataFrame:
        """Every label of these days' transactions. `stands` marks the one that counts."""
        return self._read("labels", first_day, last_day)

    def ledger(self, first_day: Day = date.min, last_day: Day = date.max) -> pd.DataFrame:
        """One row for each scored day, as in `fraud.savings_reports`."""
        return self._read("ledger", first_day, last_day)

    def features(self, first_day: Day, last_day: Day, model: str | None = None) -> pd.DataFrame:
        """One row for each transaction, with its features as the night that scored it knew them.

        They are those of the `model` with this id, or of the champion, or, before there is one,
        those that the columns of fraud.toml call for.
        """
        days = _days(first_day, last_day)
        with self._workspace.transaction(snapshot=True, read_only=True) as tx:
            stored = champions.find(tx, model) if model else registry.champion(tx)
            spec = stored.spec if stored else FeatureSpec.of(self._workspace.settings)
            found = [
                known.rows.select("row_id", "transaction_id", "business_day").hstack(known.features)
                for known in as_known(tx, spec, *days)
            ]
        if not found:
            names = [feature.name for feature in catalogue(spec)]
            return pd.DataFrame(columns=["transaction_id", "business_day", *names])
        return pl.concat(found).sort("business_day", "row_id").drop("row_id").to_pandas()

    def backtest(
        self,
        first_day: Day,
        last_day: Day,
        *,
        model: str | None = None,
        stored: str | None = None,
        retrain_every: int = 7,
        capacity: int | None = None,
        review_cost: float | None = None,
        recovery_rate: float | None = None,
        fraud_fee: float | None = None,
        per: Literal["alert", "card"] | None = None,
    ) -> pd.DataFrame:
        """Run and record `fraud backtest`, whose options these are.

        Returns `strategy`, `measure` and `value`, with a 95% interval from `low` to `high`.
        """
        from fraud_core.jobs.retraining.replay import Replay, backtest
        from fraud_core.jobs.retraining.what_if import what_if
        from fraud_core.models.recipe import Recipe
        from fraud_core.models.zoo import MODELS

        if model and stored:
            raise FraudError("Give model or stored, not both.")
        if model and model not in MODELS:
            raise FraudError(f"There is no model {model}. Choose from {', '.join(MODELS)}.")
        costs = {"review": review_cost, "recovery_rate": recovery_rate, "fraud_fee": fraud_fee}
        recipes = [Recipe(model=model)] if model else None
        first, last = _days(first_day, last_day)
        replay = Replay(first, last, retrain_every, recipes=recipes, stored_model=stored)
        _, _, results = backtest(what_if(self._workspace, capacity, per=per, **costs), replay)
        return results.to_pandas()

    def _read(self, table: frames.Table, first_day: Day, last_day: Day) -> pd.DataFrame:
        days = _days(first_day, last_day)
        with self._workspace.transaction(read_only=True) as tx:
            return frames.read(tx, table, *days).to_pandas()


def _days(first_day: Day, last_day: Day) -> tuple[date, date]:
    first, last = _day(first_day), _day(last_day)
    if last < first:
        raise FraudError(f"The last day, {last}, is before the first, {first}.")
    return first, last


def _day(day: Day) -> date:
    if isinstance(day, date):
        return day.date() if isinstance(day, datetime) else day  # as a frame's days are
    try:
        return date.fromisoformat(day)
    except (TypeError, ValueError):
        raise FraudError(f'{day!r} is no day. Give a date, or text such as "2025-03-01".') from None
