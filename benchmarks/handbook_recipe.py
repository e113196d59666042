"""The Fraud Detection Handbook's recipe in pandas, given our nights' labels and 60 days to learn.

Frames have id, time, amount, card, terminal and fraud, oldest first.
"""

import pandas as pd
from xgboost import XGBClassifier

WINDOWS = (1, 7, 30)
TRAINING_DAYS = 60


def features(rows: pd.DataFrame, delay_days: int) -> pd.DataFrame:
    """Card counts and mean amounts, and terminal counts and fraud rates, over 1, 7 and 30 days."""
    found = pd.DataFrame({"amount": rows["amount"]})
    found["weekend"] = rows["time"].dt.weekday >= 5
    found["night"] = rows["time"].dt.hour <= 6

    by_card = rows.sort_values("card", kind="stable")
    for days in WINDOWS:
        spending = by_card.groupby("card").rolling(f"{days}D", on="time")["amount"]
        found.loc[by_card.index, f"card_count_{days}"] = spending.count().to_numpy()
        found.loc[by_card.index, f"card_mean_{days}"] = spending.mean().to_numpy()

    # Whole days, so that a night knows every label of the day `delay_days` before it.
    by_terminal = rows.assign(day=rows["time"].dt.floor("D")).sort_values("terminal", kind="stable")
    daily = by_terminal.groupby(["terminal", "day"])["fraud"].agg(["size", "sum"]).reset_index()

    def totals(days: int) -> pd.DataFrame:
        rolling = daily.groupby("terminal").rolling(f"{days}D", on="day")[["size", "sum"]]
        return pd.DataFrame(rolling.sum()[["size", "sum"]].to_numpy(), columns=["size", "sum"])

    unknown = totals(delay_days)
    for days in WINDOWS:
        known = totals(delay_days + days) - unknown
        daily[f"terminal_count_{days}"] = known["size"]
        daily[f"terminal_risk_{days}"] = (known["sum"] / known["size"]).fillna(0)
    risks = by_terminal[["terminal", "day"]].merge(daily, how="left").set_index(by_terminal.index)
    return found.join(risks.filter(like="terminal_"))


def fit(rows: pd.DataFrame, x: pd.DataFrame, start: pd.Timestamp, delay_days: int) -> XGBClassifier:
    """Learn from the days whose labels were in by the night before `start`."""
    end = start - pd.Timedelta(days=delay_days)
    train = rows["time"].between(end - pd.Timedelta(days=TRAINING_DAYS), end, inclusive="left")
    model = XGBClassifier(n_estimators=100, max_depth=6, learning_rate=0.1, base_score=0.5)
    return model.fit(x[train], rows["fraud"][train])
