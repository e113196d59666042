"""Whether the jobs themselves last succeeded, and have the key that they need."""

from datetime import UTC

from fraud_core.monitoring.checks import Check
from fraud_core.monitoring.evidence import LastRun


def last_night(night: LastRun | None, scoring: LastRun | None) -> Check:
    if scoring and scoring.failure and not (night and night.failure):
        return _of_run("last_night", "`fraud score`", scoring)
    return _of_run("last_night", "The night", night)


def airflow(run: LastRun | None) -> list[Check]:
    """Only while it is failing, since most workspaces don't know whether theirs runs."""
    return [_of_run("airflow", "Airflow", run)] if run and run.failure else []


def last_training(run: LastRun | None) -> Check:
    # The champion goes on scoring, so this failure alone may be acknowledged.
    return _of_run("last_training", "Training", run, (str(run.ended_at),) if run else ())


def webhook(run: LastRun | None) -> Check:
    if run and run.failure:
        return _of_run("webhook", "The post", run)
    return Check("webhook", "ok", "No post has failed.")


def card_key(problem: str | None, is_elsewhere: bool) -> Check:
    if is_elsewhere:
        return Check("card_key", "pending", "The key is in FRAUD_CARD_KEY, which is not set here.")
    if problem:
        return Check("card_key", "attention", problem)
    return Check("card_key", "ok", "No key is missing.")


def _of_run(name: str, what: str, run: LastRun | None, subjects: tuple[str, ...] = ()) -> Check:
    if run is None:
        return Check(name, "pending", "No run is recorded yet.")
    when = f"{run.ended_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    if run.failure is None:
        return Check(name, "ok", f"{what} ran at {when}.")
    cause = " ".join(run.failure.split())
    return Check(name, "attention", f"{what} failed at {when}. {cause}", subjects)
