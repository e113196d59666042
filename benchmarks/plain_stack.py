"""The night as a careful pandas user would write it, with the same packages and database.

python -m benchmarks.plain_stack load|train|night FILE      (DATABASE_URL names the server)
"""

import os
import sys

import pandas as pd
from sqlalchemy import create_engine, text
from xgboost import XGBClassifier

from benchmarks import handbook_recipe

NAMES = ["id", "time", "card", "terminal", "amount", "fraud"]
DELAY_DAYS, WINDOW_DAYS, REVIEW = 7, 37, 5.0
SCHEMA = """
CREATE TABLE IF NOT EXISTS transactions (
    id bigint PRIMARY KEY, time timestamp, card bigint, terminal bigint, amount float8, fraud int
);
CREATE INDEX IF NOT EXISTS transactions_by_time ON transactions (time);
"""

engine = create_engine(os.environ["DATABASE_URL"].replace("://", "+psycopg2://", 1))


def read(path: str) -> pd.DataFrame:
    return pd.read_csv(path, header=0, names=NAMES, parse_dates=["time"])


def store(rows: pd.DataFrame, table: str) -> None:
    rows.to_sql(table, engine, schema="public", if_exists="append", index=False, chunksize=50_000)


def recent(since: pd.Timestamp) -> pd.DataFrame:
    query = text("SELECT * FROM public.transactions WHERE time >= :since ORDER BY time")
    return pd.read_sql(query, engine, params={"since": since})


def validate(rows: pd.DataFrame) -> None:
    import great_expectations as gx

    asset = (
        gx.get_context(mode="ephemeral").data_sources.add_pandas("in").add_dataframe_asset("day")
    )
    batch = asset.add_batch_definition_whole_dataframe("day").get_batch({"dataframe": rows})
    expectations = [
        *(gx.expectations.ExpectColumnValuesToNotBeNull(column=name) for name in NAMES),
        gx.expectations.ExpectColumnValuesToBeUnique(column="id"),
        gx.expectations.ExpectColumnValuesToBeBetween(column="amount", min_value=0),
    ]
    if not batch.validate(gx.ExpectationSuite(name="day", expectations=expectations)).success:
        raise SystemExit("The file failed validation.")


def load(path: str) -> None:
    with engine.begin() as connection:
        connection.exec_driver_sql(f"SET LOCAL search_path = public; {SCHEMA}")
    store(read(path), "transactions")


def train(path: str) -> None:
    rows = read(path)
    x = handbook_recipe.features(rows, DELAY_DAYS)
    handbook_recipe.fit(rows, x, rows["time"].max(), DELAY_DAYS).save_model("plain.ubj")


def night(path: str) -> None:
    today = read(path)
    validate(today)
    store(today, "transactions")
    day = today["time"].min().floor("D")
    rows = recent(day - pd.Timedelta(days=WINDOW_DAYS - 1))
    x = handbook_recipe.features(rows, DELAY_DAYS)[rows["time"] >= day]
    model = XGBClassifier()
    model.load_model("plain.ubj")
    scores = rows.loc[x.index, ["id", "amount"]].assign(probability=model.predict_proba(x)[:, 1])
    store(scores, "scores")
    store(scores[scores["probability"] * scores["amount"] >= REVIEW], "alerts")


if __name__ == "__main__":
    {"load": load, "train": train, "night": night}[sys.argv[1]](sys.argv[2])
