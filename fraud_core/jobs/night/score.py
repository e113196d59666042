"""Every stored transaction that awaits a score gets one, once."""

import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl

from fraud_core.decisions.policy import Policy
from fraud_core.decisions.reasons import explain
from fraud_core.decisions.scoring import Model, decide
from fraud_core.errors import NoModel
from fraud_core.jobs.history import History, by_night
from fraud_core.jobs.night.bookkeeping import publish_settings
from fraud_core.settings import Settings
from fraud_core.store import bulk, ledger, parts, registry
from fraud_core.store.database import Transaction
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

SHARD_ROWS = 500_000
DRIFT_SAMPLE_ROWS = 2_000


def score_pending(workspace: Workspace) -> int:
    return score_shard(workspace, [part for shard in plan_scoring(workspace) for part in shard])


def plan_scoring(workspace: Workspace) -> list[list[int]]:
    """Begin the nights of all that waits, and share their parts out, oldest first."""
    with workspace.transaction() as tx:
        tx.lock("arrivals")
        if not tx.value("parts.count_unscored"):
            return []
        _champion(tx, workspace.settings)
        due = tx.rows("parts.begin_nights")
    shards: list[list[int]] = []
    room = 0
    for part in due:
        if part.transactions > room:
            shards.append([])
            room = SHARD_ROWS
        shards[-1].append(part.part_id)
        room -= part.transactions
    return shards


def score_shard(workspace: Workspace, part_ids: list[int]) -> int:
    """Score these parts, a night to a transaction. Returns how many transactions that was."""
    if not part_ids:
        return 0
    settings = workspace.settings
    with workspace.transaction() as tx:
        champion = _champion(tx, settings)
        bundle = registry.bundle(tx, champion.model_id)
        due = tx.rows("parts.due", part_ids=part_ids)
    scorer = _Scorer(champion, bundle, settings)
    scored = 0
    for night in by_night(due):
        with workspace.transaction() as tx:
            if claimed := tx.rows("parts.claim", part_ids=[part.part_id for part in night]):
                scored += scorer.score(tx, claimed)
    return scored


def _champion(tx: Transaction, settings: Settings) -> Any:
    champion = registry.champion(tx)
    waiting = f"{tx.value('parts.count_unscored'):,} transactions are waiting"
    if champion is None:
        raise NoModel(f"There is no model yet, so {waiting}. Run `fraud train`.")
    if why := champion.spec.why_unusable(settings):
        raise NoModel(f"The champion {why}, so {waiting}. Run `fraud train`, or undo the change.")
    return champion


class _Scorer:
    def __init__(self, champion: Any, bundle: bytes, settings: Settings) -> None:
        self.champion = champion
        self.settings = settings
        # The model's library is imported on one core while the other reads history.
        loader = ThreadPoolExecutor(1)
        self._loading = loader.submit(champion.load, bundle)
        loader.shutdown(wait=False)
        self.history = History(champion.spec)

    @property
    def model(self) -> Model:
        return self._loading.result()

    def score(self, tx: Transaction, night: list[Any]) -> int:
        day = night[0].business_day
        rows = self.history.read_rows(tx, night)
        features = self.history.features(tx, rows, self.history.read_labels(tx, day, day))
        decided = decide(rows, features, self.model, Policy.of(self.settings))
        decided = decided.with_columns(
            model_id=pl.lit(self.champion.model_id),
            part_id=pl.col("row_id") // parts.ROW_IDS_A_PART,
        )
        for part in night:
            in_part = decided["part_id"] == part.part_id
            self._save(tx, part, decided.filter(in_part), features.filter(in_part))
        publish_settings(tx, self.settings)
        ledger.after_scoring(tx, [day])
        alerts = decided["is_alert"].sum()
        log.info("%s: %s transactions scored, %s alerts", day, f"{len(rows):,}", f"{alerts:,}")
        return len(rows)

    def _save(self, tx: Transaction, part: Any, rows: pl.DataFrame, features: pl.DataFrame) -> None:
        decision = self.settings.decision
        sampled = np.random.default_rng(0).permutation(len(rows))[:DRIFT_SAMPLE_ROWS]
        tx.execute(
            "parts.record_scoring",
            part_id=part.part_id,
            model_id=self.champion.model_id,
            rule=decision.rule,
            threshold=Policy.of(self.settings).threshold(self.champion.tuned_threshold),
            **self.settings.costs.model_dump(),
            transactions=len(rows),
            alertable=(rows["loss"] > 0).sum(),
            amount=bulk.as_money(rows["amount"]).sum(),
            expected_frauds=float(rows["probability"].to_numpy().sum()),
            sample=bulk.to_blob(features.with_columns(rows["probability"])[sampled]),
        )
        score = ["transaction_id", "business_day", "model_id", "probability", "part_id"]
        bulk.copy_in(tx, "fraud.scores", rows.select(*score, bulk.as_money(rows["loss"])))

        alerts, described = rows.filter("is_alert"), features.filter(rows["is_alert"])
        money = (bulk.as_money(alerts[name]) for name in ("amount", "loss", "expected_saving"))
        reasons = explain(alerts, described, self.model.bundle, self.history.spec)
        alerts = alerts.select(*score, "occurred_at", "card_id", *money, reasons)
        bulk.copy_in(tx, "fraud.alerts", alerts)
