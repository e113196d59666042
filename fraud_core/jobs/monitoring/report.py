"""Write the HTML report."""

import shutil
from pathlib import Path

from fraud_core.errors import FraudError
from fraud_core.features.catalogue import describe
from fraud_core.jobs.monitoring.drift_meter import model_profile
from fraud_core.jobs.monitoring.monitor import check_new_days
from fraud_core.monitoring.baseline import SCORE
from fraud_core.settings import Settings
from fraud_core.store.database import Transaction
from fraud_core.ui.report.page import Contents, render
from fraud_core.workspace import Workspace


def write_report(workspace: Workspace, path: Path | None = None) -> Path:
    """A reader sees the old page or the new one, never half of one."""
    path = (path or workspace.root / "report.html").resolve()
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise FraudError(f"Can't write {path}. Name an ordinary file in a folder that exists.")
    draft = path.with_name(f".{path.name}.draft")
    with workspace.transaction() as tx, workspace.transaction(snapshot=True) as snapshot:
        # Monitoring's lock is held to the end, so two writers never share the draft.
        page = render(read_contents(tx, workspace.settings, snapshot))
        draft.write_text(page, encoding="utf-8")
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    return path


def read_contents(
    tx: Transaction, settings: Settings, snapshot: Transaction | None = None
) -> Contents:
    """Money that is read from a `snapshot` adds up even while reviewers work."""
    money = snapshot or tx
    checks = check_new_days(tx, settings)
    clock = tx.row("monitoring.clock", delay_days=settings.labels.delay_days)
    champion, retraining = tx.row("monitoring.champion"), tx.row("report.retraining")
    profile = champion and model_profile(tx, champion.model_id)
    features = describe(champion.feature_spec) if champion else {}
    return Contents(
        settings=settings,
        checks=checks,
        days=money.rows("report.days", maturity_days=clock.maturity_days),
        weeks=money.rows("report.weeks"),
        total=money.row("report.total"),
        queue=money.row("report.queue"),
        top_alerts=money.rows("report.top_alerts"),
        capacity=money.rows("report.capacity"),
        champion=champion,
        curves=profile.curves if profile else {},
        descriptions={name: f.description for name, f in features.items()} | {SCORE: "the score"},
        retraining=retraining,
        leaderboard=tx.rows("report.leaderboard", run_id=retraining.run_id) if retraining else [],
        drift=tx.rows("report.drift", night=clock.night),
        files=tx.rows("report.files"),
        file_totals=tx.row("report.file_totals"),
    )
