"""What a retraining found, in words and a table."""

from dataclasses import dataclass
from typing import Any

from fraud_core.errors import CannotTrain, FraudError
from fraud_core.store.database import Transaction

COLUMNS = {
    "savings_ratio": "savings",
    "savings_ratio_fixed": "fixed",
    "savings_ratio_tuned": "tuned",
    "average_precision": "AUPRC",
    "roc_auc": "ROC AUC",
}


@dataclass(frozen=True)
class Result:
    run_id: int
    winner_id: str
    champion_id: str
    promoted: bool
    summary: str

    def __str__(self) -> str:
        return self.summary


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def result_of(tx: Transaction, run_id: int) -> Result:
    run = tx.row("runs.get", run_id=run_id)
    if run is None:
        raise FraudError(f"There is no run {run_id}. Start a new retraining.")
    if run.status == "failed":
        raise CannotTrain(run.reason)
    models = {model.model_id: model for model in tx.rows("registry.list")}
    champion = next(model for model in models.values() if model.status == "champion")
    promoted = run.promoted_id == champion.model_id

    lines = _table(run, tx.rows("runs.leaderboard", run_id=run_id))
    change = "New champion" if promoted else "The champion stays"
    lines += [run.reason, f"{change}: {champion.name}, model {champion.model_id}."]
    winner = models.get(run.winner_id)
    if winner and winner is not champion and winner.model_id not in run.reason:
        lines.append(
            f"{winner.name} is stored but not in service; "
            f"`fraud models promote {winner.model_id}` puts it there."
        )
    return Result(run_id, run.winner_id, champion.model_id, promoted, "\n".join(lines))


def _table(run: Any, trials: list[Any]) -> list[str]:
    if not trials:
        return []
    facts, costs = run.facts, run.facts["costs"]
    lines = [
        f"Run {run.run_id}, as of {run.as_of}: {facts['mature_rows']:,} mature transactions with "
        f"{facts['frauds']:,} frauds, {facts['first_day']} to {facts['last_day']}.",
        f"Measured on {facts['folds']} forward fold(s), at a review cost of {costs['review']:g} "
        f"and a recovery rate of {costs['recovery_rate']:.0%}.",
        *(f"Left out: {why}." for why in facts["skipped_folds"]),
        "",
        " " + "".join(f"{title:>8}" for title in COLUMNS.values()) + "  candidate",
    ]
    for trial in trials:
        figures = "".join(f"{figure(getattr(trial, column)):>8}" for column in COLUMNS)
        note = f" ({trial.status}: {trial.reason})" if trial.reason else ""
        lines.append(f"{'*' if trial.is_winner else ' '}{figures}  {trial.name}{note}")
    legend = (
        "* the winner: the simplest that no other clearly beats. Savings ratios are under Bayes "
        "minimum risk, a fixed and a tuned threshold."
    )
    return [*lines, "", legend, ""]
