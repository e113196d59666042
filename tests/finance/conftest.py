import polars as pl
import pytest

from tests.conftest import sql
from tests.jobs.traffic import SETTINGS, chargebacks, ingest, label, night, rows_of, train_quickly
from tests.review.desk import resolve


@pytest.fixture(scope="session")
def eventful(make_workspace):
    """Real nights, after which everything arrives that could change what they seem to have known.

    Returns the workspace, and some transactions by what is special about them.
    """
    workspace = make_workspace(SETTINGS)
    ingest(workspace, rows_of(2, 13), history=True)
    train_quickly(workspace)
    first, second = rows_of(14).sort("time"), rows_of(15)
    early, late = first.head(len(first) // 2), second.tail(20)
    night(workspace, early)
    alerted_early = sql(workspace, "SELECT transaction_id FROM fraud.alerts ORDER BY 1")[0][0]
    night(workspace, first.tail(-len(early)))
    resolve(workspace, alerted_early, "fraud", "holder denies it")
    night(workspace, second.head(-len(late)))

    alerts = [id for (id,) in sql(workspace, "SELECT transaction_id FROM fraud.alerts")]
    quiet = first.filter("approved", ~pl.col("id").is_in(alerts), pl.col("amount") > 0)
    raised = quiet.head(1).with_columns(pl.col("amount") + 7)
    night(workspace, pl.concat([rows_of(16), late, raised]))
    label(workspace, chargebacks([alerted_early, *rows_of(12)["id"][:30]]), accept=True)
    night(workspace, rows_of(17))
    ingest(workspace, rows_of(0, 1), history=True)
    return workspace, {
        "alerted early": alerted_early,
        "late": late["id"][0],
        "raised": raised["id"][0],
        "quiet": quiet["id"][1],
    }
