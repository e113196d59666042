"""Write a model's page for a model-risk review."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from fraud_core.errors import FraudError
from fraud_core.jobs.monitoring.assessment import Assessment
from fraud_core.jobs.monitoring.drift_meter import work_out_profile
from fraud_core.jobs.monitoring.report import write_page
from fraud_core.jobs.retraining import champions
from fraud_core.jobs.retraining.comparison import unseen_days
from fraud_core.jobs.retraining.replay import days_of_model
from fraud_core.monitoring.checks import needing_attention
from fraud_core.monitoring.group_rates import GroupTally
from fraud_core.settings import Settings
from fraud_core.settings.data import stored_name
from fraud_core.store import health, model_record, parts, registry, report_figures, runs
from fraud_core.store.database import Transaction
from fraud_core.store.registry import StoredModel
from fraud_core.ui.report.model_page import ByGroup, ModelContents
from fraud_core.ui.report.page import Period, render
from fraud_core.workspace import Workspace


def write_model_report(
    workspace: Workspace,
    model_id: str | None = None,
    path: Path | None = None,
    by: Sequence[str] = (),
) -> Path:
    contents = read_contents(workspace, model_id, by)
    path = path or workspace.root / f"model-{contents.model.model_id}.html"
    return write_page(workspace, path, lambda: render(contents, "model_report.html"))


def read_contents(
    workspace: Workspace, model_id: str | None = None, by: Sequence[str] = ()
) -> ModelContents:
    """Of the champion by default, and by every categorical and context column."""
    settings = workspace.settings
    columns = _group_columns(settings, by)
    with workspace.transaction(snapshot=True, read_only=True) as tx:
        model = champions.find(tx, model_id or "champion")
        assessment, run = Assessment(workspace, tx), runs.get(tx, model.run_id)
        profile = health.profile(tx, model.model_id) or work_out_profile(tx, model.model_id)
        served = set(model_record.days_served(tx, model.model_id))
        ledger = report_figures.days(tx, assessment.maturity_days)
        findings = needing_attention(assessment.of_data()) if model.status == "champion" else []
        return ModelContents(
            settings=settings,
            written_at=datetime.now(UTC),
            model=model,
            stored_days=health.stored_days(tx),
            curves=profile.curves if profile else {},
            leaderboard=runs.leaderboard(tx, run.run_id) if run else [],
            choice=run.reason if run else None,
            served=Period([day for day in ledger if day.business_day in served]),
            findings=[check.to_forward() for check in findings],
            promotions=registry.promotions(tx, model.model_id),
            by_group=_by_group(tx, settings, model, columns),
        )


def _group_columns(settings: Settings, asked: Sequence[str]) -> list[str]:
    known = [name for name, role in settings.columns.stored.items() if role == "categorical"]
    for name in asked:
        if stored_name(name) not in known:
            raise FraudError(
                f"'{name}' is no categorical or context column. "
                f"Those of fraud.toml: {', '.join(known) or 'none'}."
            )
    # Without cards, nothing shows whether a value is one person's.
    return list(dict.fromkeys(map(stored_name, asked))) or (known if settings.columns.card else [])


def _by_group(
    tx: Transaction, settings: Settings, stored: StoredModel, columns: list[str]
) -> ByGroup:
    if not columns:
        return ByGroup(why_none="Name a categorical or context column with `--by`.")
    try:
        model, days = champions.load(tx, settings, stored), unseen_days(tx, settings, [stored])
    except FraudError as error:
        return ByGroup(why_none=str(error))
    tally = GroupTally(columns)
    for day in days_of_model(tx, settings, model, *days):
        values = _values(tx, day, ["card_id", *columns])
        # Where there are no cards at all, a person has chosen the columns.
        tally.add(day, values, values["card_id"].is_not_null() | (not settings.columns.card))
    return ByGroup(tally.groups(), days, tally.too_varied)


def _values(tx: Transaction, day: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    schema = {"row_id": pl.Int64} | dict.fromkeys(columns, pl.String)
    its_parts = parts.with_ids(tx, parts.of_rows(day["row_id"]))
    values = pl.concat(parts.read(tx, part, schema).cast(pl.Schema(schema)) for part in its_parts)
    return day.select("row_id").join(values, on="row_id", how="left", maintain_order="left")
