"""What a retraining found, in words and a table."""

from dataclasses import dataclass

from fraud_core.errors import CannotTrain, FraudError
from fraud_core.store import registry, runs
from fraud_core.store.database import Transaction

COLUMNS = {
    "savings_ratio": "savings",
    "savings_ratio_fixed": "fixed",
    "savings_ratio_tuned": "tuned",
    "average_precision": "AUPRC",
    "roc_auc": "ROC AUC",
}


@dataclass(frozen=True)
class RunSummary:
    run_id: int
    winner_id: str | None
    champion_id: str
    promoted: bool
    summary: str

    def __str__(self) -> str:
        return self.summary


def figure(value: object) -> str:
    return "-" if value is None else f"{value:.3f}"


def summarise(tx: Transaction, run_id: int) -> RunSummary:
    run = runs.get(tx, run_id)
    if run is None:
        raise FraudError(f"There is no run {run_id}. Start a new retraining.")
    if run.status == "failed":
        raise CannotTrain(run.reason)
    models = {model.model_id: model for model in registry.models(tx)}
    champion = next(model for model in models.values() if model.status == "champion")
    promoted, reason = run.promoted_id == champion.model_id, run.reason or ""

    lines = _table(run, runs.leaderboard(tx, run_id))
    change = "New champion" if promoted else "The champion stays"
    lines += [reason, f"{change}: {champion.name}, model {champion.model_id}."]
    if (days := champion.provenance.assumed_delay_days) is not None:
        lines.append(
            f"It is provisional. The history is too short for labels to mature, so it took the "
            f"label column as final after {days} day(s), and misses frauds reported later. "
            "A retraining replaces it once enough transactions have matured."
        )
    winner = models.get(run.winner_id or "")
    if winner and winner is not champion and winner.model_id not in reason:
        lines.append(
            f"{winner.name} is stored but not in service; "
            f"`fraud models promote {winner.model_id}` puts it there."
        )
    return RunSummary(run_id, run.winner_id, champion.model_id, promoted, "\n".join(lines))


def _table(run: runs.Run, trials: list[runs.LeaderboardRow]) -> list[str]:
    if not trials:
        return []
    data, costs = run.provenance, run.provenance.costs
    lines = [
        f"Run {run.run_id}, as of {run.as_of}: {data.mature_rows:,} mature transactions with "
        f"{data.frauds:,} frauds, {data.first_day} to {data.last_day}.",
        f"Measured on {data.folds} forward fold(s), at a review cost of {costs.review:g} "
        f"and a recovery rate of {costs.recovery_rate:.0%}.",
        *(f"Left out: {why}." for why in data.skipped_folds),
        "",
        " " + "".join(f"{title:>8}" for title in COLUMNS.values()) + "  candidate",
    ]
    for trial in trials:
        figures = "".join(f"{figure(getattr(trial, column)):>8}" for column in COLUMNS)
        note = f" ({trial.status}: {trial.reason})" if trial.reason else ""
        lines.append(f"{'*' if trial.is_winner else ' '}{figures}  {trial.name}{note}")
    legend = (
        "* the winner. No other clearly beats it. Among such candidates the simplest wins, unless "
        "a blend has a higher AUPRC.\nSavings ratios are under Bayes minimum risk, a fixed and a "
        "tuned threshold."
    )
    return [*lines, "", legend, ""]
