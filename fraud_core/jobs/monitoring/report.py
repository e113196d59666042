"""Write the HTML report."""

import logging
import shutil
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from fraud_core.errors import FraudError
from fraud_core.features.catalogue import describe
from fraud_core.features.spec import FeatureSpec
from fraud_core.jobs.monitoring import run_log
from fraud_core.jobs.monitoring.assessment import Assessment
from fraud_core.jobs.monitoring.drift_meter import work_out_profile
from fraud_core.monitoring.baseline import SCORE
from fraud_core.monitoring.evidence import InService
from fraud_core.store import health, report_figures, runs, statements
from fraud_core.store.database import Transaction
from fraud_core.ui.report.anonymity import curves_without_values
from fraud_core.ui.report.page import Contents, ShownModel, render
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

MONTHS_SHOWN = 6


def usual_path(workspace: Workspace) -> Path:
    return workspace.root / "report.html"


def write_report(workspace: Workspace, path: Path | None = None) -> Path:
    path = path or usual_path(workspace)
    return write_page(workspace, path, lambda: render(read_contents(workspace)))


def write_page(workspace: Workspace, path: Path, page: Callable[[], str]) -> Path:
    """A reader sees the old page or the new one, never half of one."""
    path = path.resolve()
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise FraudError(f"Can't write {path}. Name an ordinary file in a folder that exists.")
    draft = path.with_name(f".{path.name}.draft")
    with workspace.transaction(read_only=True) as tx:
        tx.lock("report")  # so that two writers never share the draft
        draft.write_text(page(), encoding="utf-8")
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    return path


def refresh(workspace: Workspace) -> None:
    """Rewrite the usual page, if there is one, after a change that it shows. Never raises."""
    try:
        if usual_path(workspace).exists():
            write_report(workspace)
    except Exception as error:
        log.warning("The report is out of date. %s", run_log.cause_of(error))


def read_contents(workspace: Workspace) -> Contents:
    """Of one moment, so that the money adds up even while reviewers work."""
    with workspace.transaction(snapshot=True, read_only=True) as tx:
        assessment = Assessment(workspace, tx)
        champion, search = health.champion(tx), report_figures.last_search(tx)
        return Contents(
            settings=workspace.settings,
            written_at=datetime.now(UTC),
            checks=[check.to_forward() for check in assessment.now()],
            days=report_figures.days(tx, assessment.maturity_days),
            weeks=report_figures.weeks(tx),
            total=report_figures.total(tx),
            statements=statements.read(tx)[-MONTHS_SHOWN:],
            queue=report_figures.queue(tx),
            top_alerts=report_figures.top_alerts(tx),
            capacity=report_figures.capacity(tx),
            champion=_shown(tx, champion) if champion else None,
            retraining=search,
            leaderboard=runs.leaderboard(tx, search.run_id) if search else [],
            drift=report_figures.drift(tx, assessment.night),
            files=report_figures.files(tx),
            file_totals=report_figures.file_totals(tx),
        )


def _shown(tx: Transaction, champion: InService) -> ShownModel:
    model = health.model_features(tx, champion.model_id)
    profile = health.profile(tx, champion.model_id) or work_out_profile(tx, champion.model_id)
    categories = FeatureSpec.model_validate(model.feature_spec).named("categorical")
    features = describe(model.feature_spec)
    return ShownModel(
        name=champion.name,
        trained_as_of=champion.trained_as_of,
        importance=model.importance,
        curves=curves_without_values(profile.curves, categories) if profile else {},
        descriptions={name: f.description for name, f in features.items()} | {SCORE: "the score"},
    )
