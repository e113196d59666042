"""Detection on the Handbook and Sparkov data, beside the Handbook's recipe in the same run.

    python -m benchmarks.detection [handbook] [sparkov]

The figures are worked out here from the stored scores, apart from the product's own measures.
"""

import sys
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks import handbook_recipe
from benchmarks.datasets import HANDBOOK, SPARKOV, data_file
from benchmarks.harness import HANDBOOK_SETTINGS, scratch_workspace

WEEKS = pd.date_range("2018-08-08", periods=4, freq="7D")
SPARKOV_START = pd.Timestamp("2020-07-04")
SPARKOV_SETTINGS = """
[columns]
id = "trans_num"
time = "trans_date_trans_time"
amount = "amt"
label = "is_fraud"
card = "cc_num"
entities = ["merchant"]
categorical = ["category"]

[labels]
delay_days = 2

[costs]
review = 10.0
"""


def figures(rows: pd.DataFrame, score: str, review: float) -> dict[str, float]:
    loss = rows["amount"] * rows["fraud"]
    alerted = rows[score] * rows["amount"] >= review
    cost = loss[~alerted].sum() + review * alerted.sum()
    caught, shares = set(), []
    for _, day in rows.groupby(rows["time"].dt.date):
        cards = day[~day["card"].isin(caught)].groupby("card")[[score, "fraud"]].max()
        riskiest = cards.nlargest(100, score)
        caught |= set(riskiest.index[riskiest["fraud"] == 1])
        shares.append(riskiest["fraud"].mean())
    return {
        "average precision": average_precision_score(rows["fraud"], rows[score]),
        "card precision at 100": np.mean(shares),
        "ROC AUC": roc_auc_score(rows["fraud"], rows[score]),
        "savings": 1 - cost / min(loss.sum(), review * len(rows)),
        "expected / true frauds": rows[score].sum() / rows["fraud"].sum(),
    }


def protocol_week(rows: pd.DataFrame, start: pd.Timestamp) -> pd.DataFrame:
    """A test week, less the cards that each of its days knew to be defrauded."""
    day = rows["time"].dt.floor("D")
    frauds = rows[(rows["fraud"] == 1) & (day >= start - timedelta(14))]
    days = []
    for today in pd.date_range(start, periods=7):
        blocked = frauds["card"][frauds["time"] < today - timedelta(7)]
        days.append(rows[(day == today) & ~rows["card"].isin(blocked)])
    return pd.concat(days)


def backtest(settings: str, path: object, start: object, end: object) -> pd.Series:
    with scratch_workspace(settings) as bench:
        bench.fraud("ingest", "--history", path)
        run = bench.fraud("backtest", "--from", f"{start:%F}", "--to", f"{end:%F}")
        print(
            run.output,
            f"The backtest took {run}.",
            bench.query("SELECT models FROM fraud.backtests").item(),
        )
        scores = bench.query("TABLE fraud.backtest_scores", transaction_id=pl.String)
    return scores.to_pandas().set_index("transaction_id")["probability"]


def handbook() -> pd.DataFrame:
    rows = pd.read_parquet(data_file(HANDBOOK))
    rows.columns = ["id", "time", "card", "terminal", "amount", "fraud"]
    ours = backtest(HANDBOOK_SETTINGS, data_file(HANDBOOK), WEEKS[0], WEEKS[-1] + timedelta(6))
    rows["ours"] = rows["id"].astype(str).map(ours)
    x = handbook_recipe.features(rows, delay_days=7)
    results = []
    for start in WEEKS:
        week = protocol_week(rows, start)
        model = handbook_recipe.fit(rows, x, start, delay_days=7)
        week["recipe"] = model.predict_proba(x.loc[week.index])[:, 1]
        print(f"Week of {start:%F}: {len(week):,} rows, {week['fraud'].sum()} frauds")
        results += [{"by": by} | figures(week, by, review=5) for by in ("ours", "recipe")]
    return pd.DataFrame(results).groupby("by").mean()


def sparkov() -> pd.DataFrame:
    names = {"trans_num": "id", "trans_date_trans_time": "time", "amt": "amount"}
    names |= {"cc_num": "card", "merchant": "terminal", "is_fraud": "fraud"}
    rows = pd.read_csv(data_file(SPARKOV), parse_dates=["trans_date_trans_time"])
    rows = rows.rename(columns=names)
    ours = backtest(SPARKOV_SETTINGS, data_file(SPARKOV), SPARKOV_START, rows["time"].max())
    x = handbook_recipe.features(rows, delay_days=2)
    model = handbook_recipe.fit(rows, x, SPARKOV_START, delay_days=2)
    rows = rows.assign(ours=rows["id"].map(ours), recipe=model.predict_proba(x)[:, 1])
    test = rows[rows["time"] >= SPARKOV_START]
    return pd.DataFrame({by: figures(test, by, review=10) for by in ("ours", "recipe")}).T


if __name__ == "__main__":
    for benchmark in (handbook, sparkov):
        if benchmark.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            print(benchmark.__name__, benchmark().round(4).to_string(), sep="\n", flush=True)
