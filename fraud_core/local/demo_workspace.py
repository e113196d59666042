"""A workspace of simulated traffic, run through the whole system.

Nothing is ever removed. Run again, it takes up where it stopped.
"""

import logging
import os
from calendar import SATURDAY
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from importlib.resources import files
from pathlib import Path

from fraud_core.errors import FraudError
from fraud_core.jobs.loading.chargebacks import load_labels
from fraud_core.jobs.loading.ingest import ingest_file
from fraud_core.jobs.night import nightly
from fraud_core.local.simulation.traffic import Traffic, simulate
from fraud_core.store import database, demo_data, health
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

SETTINGS = files("fraud_core.local.simulation").joinpath("demo.toml").read_text(encoding="utf-8")
CARDS = 1600
START = date(2025, 1, 6)
FIRST_NIGHT = START + timedelta(weeks=9)
LAST_NIGHT = FIRST_NIGHT + timedelta(weeks=4, days=-1)
DAY = timedelta(1)


def open_demo(folder: Path) -> Workspace:
    """A new workspace or the demo's own, never anyone else's."""
    config = folder / "fraud.toml"
    heading = SETTINGS.splitlines()[0].encode()
    is_ours = config.is_file() and config.read_bytes().startswith(heading)
    if not is_ours:
        if folder.exists() and any(folder.iterdir()):
            raise FraudError(f"{folder} holds other files. Name a new folder: `fraud demo DIR`.")
        folder.mkdir(parents=True, exist_ok=True)
        config.write_text(SETTINGS, encoding="utf-8")
    workspace = Workspace.open(config)
    # Not by the workspace's own connection, which would first migrate whatever it found.
    with database.transaction(workspace.database_url) as tx:
        in_use = demo_data.holds_other_data(tx)
    if in_use:
        raise FraudError(
            "The database of FRAUD_DATABASE_URL holds other data, so the demo left it alone. "
            "Unset FRAUD_DATABASE_URL, and the demo will use a private database."
            if workspace.external_url
            else f"{folder} now holds other data too. Name a new folder: `fraud demo DIR`."
        )
    return workspace


def run_demo(workspace: Workspace, run_dag: Callable[[Workspace, str], None]) -> None:
    """`run_dag` has Airflow run a DAG to its end."""
    with workspace.transaction() as tx:
        night = health.progress(tx, workspace.settings.labels.delay_days).night
        has_model = health.champion(tx) is not None
    if night and night >= LAST_NIGHT:
        log.info("The demo has already run in %s.", workspace.root)
        return
    traffic = simulate((LAST_NIGHT - START).days + 2, CARDS, start=START, lag_days=(1, 9))
    root = workspace.root

    if not has_model:
        log.info("1/4 Loading %s days of simulated history", (FIRST_NIGHT - START).days)
        history = traffic.between(START, FIRST_NIGHT - DAY)
        transactions, chargebacks = _deliver(history, root / "past", "history")
        ingest_file(workspace, transactions, history=True)
        load_labels(workspace, chargebacks)
        log.info("2/4 Training, through Airflow's fraud_retrain")
        run_dag(workspace, "fraud_retrain")

    day = night + DAY if night else FIRST_NIGHT
    log.info("3/4 Replaying %s nights, with chargebacks and reviews", (LAST_NIGHT - day).days)
    while day < LAST_NIGHT:
        if day.weekday() < SATURDAY:
            _review_queue(workspace, traffic)
        _replay_night(workspace, traffic, day)
        day += DAY

    log.info("4/4 Running the night of %s, through Airflow's fraud_nightly", LAST_NIGHT)
    _deliver(traffic.between(day + DAY, day + DAY), root / "tomorrow", str(day + DAY))
    _deliver(traffic.between(day, day), root / "inbox", str(day))
    run_dag(workspace, "fraud_nightly")


def _replay_night(workspace: Workspace, traffic: Traffic, day: date) -> None:
    delivered = datetime.combine(day + DAY, time()).timestamp()
    for path in _deliver(traffic.between(day, day), workspace.root / "inbox", str(day)):
        os.utime(path, (delivered, delivered))  # or the inbox would wait for it to settle
    for step in nightly.NIGHT:
        if step is not nightly.write_report:  # only the last night's would be seen
            step(workspace)


def _review_queue(workspace: Workspace, traffic: Traffic) -> None:
    """The simulated reviewer is never wrong, but a chargeback may come first."""
    frauds = set(traffic.chargebacks["transaction_id"])
    with workspace.transaction() as tx:
        verdicts = {
            alert.alert_id: "fraud" if alert.transaction_id in frauds else "genuine"
            for alert in demo_data.open_alerts(tx)
        }
        demo_data.resolve(tx, verdicts)


def _deliver(traffic: Traffic, folder: Path, name: str) -> tuple[Path, Path]:
    """The files have no label column: the truth arrives only as chargebacks."""
    transactions = folder / f"simulated-{name}.csv"
    chargebacks = folder / "labels" / f"simulated-chargebacks-{name}.csv"
    chargebacks.parent.mkdir(parents=True, exist_ok=True)
    instant = "%Y-%m-%dT%H:%M:%SZ"
    traffic.transactions.drop("fraud").write_csv(transactions, datetime_format=instant)
    traffic.chargebacks.write_csv(chargebacks, datetime_format=instant)
    return transactions, chargebacks
