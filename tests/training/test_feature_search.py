"""The search for links and balances, on traffic where the answer is known."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from fraud_core.errors import FraudError
from fraud_core.features.aggregate import SERIES
from fraud_core.features.spec import FeatureSpec
from fraud_core.jobs.night.score import score_pending
from fraud_core.jobs.retraining.retrain import TrainingOptions, train
from fraud_core.jobs.retraining.training_set import training_set
from fraud_core.settings import Settings
from fraud_core.training import archive, feature_search
from fraud_core.training.dataset import Fold
from fraud_core.ui.cli import models as models_cli
from tests.conftest import sql
from tests.jobs.traffic import ingest
from tests.training.made_up import LOGISTIC, validation_of

SIZE, DAYS = 9000, 30
COLUMNS = {"time": "occurred_at", "amount": "amount", "card": "card_id", "label": "is_fraud"}
COLUMNS |= {"categorical": ["address", "product"], "numeric": ["noise", "spent"]}
SETTINGS = "\n".join(
    ["[columns]", *(f"{k} = {v!r}" for k, v in COLUMNS.items()), "[labels]", "delay_days = 2"]
)


def traffic(thieves=True):
    """Thirty customers share each card, and only their address tells them apart."""
    rng = np.random.default_rng(0)
    customer = rng.integers(900, size=SIZE)
    is_thief = rng.random(900) < 0.12
    start, step = datetime(2025, 1, 1, tzinfo=UTC), timedelta(DAYS) / SIZE
    rows = pl.DataFrame(
        {
            "occurred_at": [start + step * n for n in range(SIZE)],
            "amount": rng.lognormal(4, 1, SIZE).round(2),
            "card_id": [f"c{n // 30}" for n in customer],
            "address": [f"a{n % 30}" for n in customer],
            "product": rng.choice(["p", "q", "r"], SIZE),
            "noise": rng.normal(size=SIZE),
            "spent": rng.lognormal(6, 1, SIZE).round(2),
            "is_fraud": is_thief[customer] if thieves else rng.random(SIZE) < 0.12,
            "weight": 1.0,
        }
    )
    return rows.with_columns(business_day=pl.col("occurred_at").dt.date())


def folds_of(rows):
    is_fraud = rows["is_fraud"].to_numpy()
    spans = [(4000, 6500), (6500, SIZE)]
    return [Fold(np.arange(start), is_fraud[:start], np.arange(start, end)) for start, end in spans]


def search(rows, folds=None, **training):
    settings = Settings(columns=COLUMNS, labels={"delay_days": 2}, training=training)
    return feature_search.search(FeatureSpec.of(settings), rows, folds or folds_of(rows), settings)


def test_the_link_that_picks_out_a_customer_is_found():
    assert search(traffic())[0].links[0] == ("card_id", "address")


def test_no_link_is_found_in_noise():
    assert search(traffic(thieves=False))[-1].links == []


def test_a_fold_finds_nothing_from_rows_or_labels_that_it_did_not_know():
    plain, telling = traffic(thieves=False), traffic()
    folds = [folds_of(plain)[0], folds_of(telling)[1]]
    later = pl.int_range(SIZE) >= len(folds[0].train)
    # The final labels, and the later rows, have a link and a running total to find.
    total = pl.col("amount").cum_sum().over("card_id") - pl.col("amount")
    telling = telling.with_columns(spent=pl.when(later).then(total).otherwise("spent"))
    first, second = search(telling, folds)
    assert first == search(plain)[0]
    assert second.links and second.aggregates[: len(first.aggregates)] == first.aggregates


def test_users_name_their_own_links_and_can_turn_the_search_off():
    named = search(traffic(), links=[["card", "Product", "amount"]], most_links=0)[-1]
    assert named.links == [("card_id", "product", "amount")]
    with pytest.raises(FraudError, match="names colour, which is not"):
        search(traffic(), links=[["card", "colour"]])


@pytest.mark.parametrize("sign", [1, -1])
def test_a_running_total_is_found_whichever_way_it_runs(sign):
    before = (pl.col("amount").cum_sum() - pl.col("amount")).over("card_id", "address")
    spec = search(traffic().with_columns(spent=(9000 + sign * before).round(2)))[0]
    assert spec.running_totals == (("spent", sign),) and (SERIES,) in spec.links


def test_balances_are_compared_with_the_amount_and_other_numbers_are_not():
    def compared(rows):
        chosen = search(rows, most_links=0)[0].aggregates
        wanted = ("amount_share", "unexplained")
        return {frozenset(each.values) for each in chosen if each.function in wanted}

    assert compared(traffic()) == {frozenset(["spent"])}
    after = traffic().with_columns(noise=(pl.col("spent") + pl.col("amount")).round(2))
    assert frozenset(["spent", "noise"]) in compared(after)


def test_links_go_from_training_to_the_night_and_its_reasons(make_workspace, monkeypatch, capsys):
    workspace, rows = make_workspace(SETTINGS), traffic()
    is_new = pl.col("business_day") == date(2025, 1, DAYS)
    ingest(workspace, rows.filter(~is_new), history=True)
    train(workspace, TrainingOptions(model="xgboost"))
    ingest(workspace, rows.filter(is_new))
    score_pending(workspace)
    reasons = [text for (text,) in sql(workspace, "SELECT reasons FROM fraud.alerts")]
    assert any("earlier payments with this card and address were fraud" in r for r in reasons)

    monkeypatch.setattr(models_cli, "workspace", lambda: workspace)
    models_cli.show.callback(None)
    assert "Links\n  card and address: " in capsys.readouterr().out

    # A champion with other features is still described, so that it can be compared.
    training = workspace.settings.training.model_copy(update={"most_links": 0})
    settings = workspace.settings.model_copy(update={"training": training})
    data = archive.unpack(archive.pack(training_set(replace(workspace, settings=settings))))
    first, features = data.described_for(data.champion_spec)
    assert first == data.folds[-1].validate[0]
    assert "card_id+address.frauds_180d" in set(features.columns) - set(data.features.columns)


def test_a_fold_is_fitted_without_the_features_that_later_folds_found():
    from tests.training.made_up import training_set as made_up

    data = made_up()
    answer = data.features.with_columns(answer=data.rows["is_fraud"].cast(pl.Float32))
    fold = replace(data.folds[0], width=data.features.width)
    blind, told = (validation_of(each) for each in (data, replace(data, features=answer)))
    np.testing.assert_array_equal(blind.score(LOGISTIC, fold), told.score(LOGISTIC, fold))
