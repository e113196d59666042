"""Whether files, labels, scoring and retraining keep coming."""

from collections.abc import Sequence
from datetime import date, timedelta

from fraud_core.monitoring.checks import Check, count, some_of
from fraud_core.monitoring.evidence import Arrivals, FlaggedFile, InService, StoredDay, TroubledFile
from fraud_core.timeline.trading_days import closed_weekdays

RECENT_DAYS = 7
HOURS_A_DAY = 24


def missing_days(stored: Sequence[date], night: date) -> Check:
    stored = [day for day in stored if day <= night]
    if not stored:
        return Check("missing_days", "pending", "No day is stored yet.")
    recent = (night - timedelta(back) for back in reversed(range(RECENT_DAYS)))
    closed = closed_weekdays(stored)
    missing = [d for d in recent if d > stored[0] and d not in stored and d.weekday() not in closed]
    if missing:
        message = f"No transactions are stored for {some_of(missing)}. Deliver those files."
        return Check("missing_days", "attention", message, tuple(map(str, missing)))
    return Check("missing_days", "ok", f"No day is missing in the week to {night}.")


def jump(stored: Sequence[date], night: date, provisional: Sequence[date]) -> Check:
    """Stands in for `missing_days` while the clock waits."""
    message = (
        f"No transactions are stored between {night} and {provisional[0]}. The later rows are "
        f"scored, but the clock stays at {night} until two more days follow them. Deliver the "
        "missing files or, if the dates are wrong, use `fraud batches retract`."
    )
    missing = missing_days([*stored, *provisional], provisional[-1]).subjects
    return Check("missing_days", "attention", message, missing or (str(provisional[0]),))


def feed(stored: Sequence[date], silent_hours: float | None, max_hours: float) -> Check:
    if silent_hours is None or not stored:
        return Check("feed", "attention", "No transactions are stored. Run `fraud ingest FILE`.")
    closed = closed_weekdays(stored)
    days_off = next(n for n in range(7) if (stored[-1].weekday() + 1 + n) % 7 not in closed)
    if silent_hours > max_hours + HOURS_A_DAY * days_off:
        message = (
            f"No transactions have been loaded for {silent_hours:,.0f} hours. "
            "Check that files reach the inbox and that the nightly job runs."
        )
        return Check("feed", "attention", message, (str(stored[-1]),))
    return Check("feed", "ok", f"Transactions are stored up to {stored[-1]}.")


def files(troubled: Sequence[TroubledFile]) -> Check:
    if not troubled:
        return Check("files", "ok", "No recent file was refused.")
    names = some_of([batch.file_name for batch in troubled])
    message = f"Refused or unmatched: {names}. The latest: {' '.join(troubled[0].refusal.split())}"
    return Check("files", "attention", message, tuple(str(batch.batch_id) for batch in troubled))


def flagged_files(flagged: Sequence[FlaggedFile]) -> list[Check]:
    """No check at all where nothing is flagged, as most workspaces never flag a file."""
    if not flagged:
        return []
    names = some_of([batch.file_name for batch in flagged])
    message = f"Loaded, but flagged: {names}. The latest: {' '.join(flagged[0].flags)}"
    subjects = tuple(str(batch.batch_id) for batch in flagged)
    return [Check("flagged_files", "attention", message, subjects)]


def waiting(arrivals: Arrivals, has_model: bool) -> Check:
    if not arrivals.waiting:
        return Check("waiting", "ok", "No transaction waits for a score.")
    finding = (
        f"Unscored: {count(arrivals.waiting, 'transaction')}, from {arrivals.first_waiting_day}."
    )
    if not has_model:
        return Check("waiting", "attention", f"{finding} Run `fraud train`, then `fraud score`.")
    if arrivals.waiting_hours > HOURS_A_DAY:
        return Check("waiting", "attention", f"{finding} Run `fraud score`.")
    return Check("waiting", "notice", f"{finding} The next night will score them.")


def labels(stored: Sequence[StoredDay], last_mature_day: date, max_gap_days: int) -> Check:
    mature = [day for day in stored if day.business_day <= last_mature_day]
    if not mature:
        return Check("labels", "pending", "No day is old enough for its labels to be in.")
    if blank := [day.business_day for day in mature if day.has_labels and not day.is_covered]:
        message = (
            f"The label column has no fraud at all for {some_of(blank)}, where many were expected, "
            "so those days are not learned from. Send them again with their labels."
        )
        return Check("labels", "attention", message, tuple(map(str, blank)))
    covered = max((day.business_day for day in mature if day.is_covered), default=date.min)
    bare = [day.business_day for day in mature if day.business_day > covered]
    if bare and (last_mature_day - bare[0]).days >= max_gap_days:
        message = (
            f"No labels have come for {count(len(bare), 'matured day')}, from {bare[0]}, so the "
            "model cannot learn from them and their savings are unknown. Deliver a label file."
        )
        return Check("labels", "attention", message, (str(bare[0]),))
    if covered == date.min:
        return Check("labels", "pending", "No labels have come yet.")
    finding = f"Labels are in up to {covered}."
    if gaps := [d.business_day for d in mature if d.business_day < covered and not d.is_covered]:
        message = (
            f"{finding} They don't cover {count(len(gaps), 'earlier day')}, from {gaps[0]} to "
            f"{gaps[-1]}, which are not learned from. Load the missing reports, or say what a "
            "file covers with `fraud labels --from DAY --through DAY`."
        )
        return Check("labels", "notice", message)
    return Check("labels", "ok", finding)


def model_age(
    champion: InService | None, retrained_as_of: date | None, night: date | None, max_days: int
) -> Check:
    if champion is None:
        return Check("model_age", "attention", "No model is in service. Run `fraud train`.")
    night = max(night or date.min, champion.trained_as_of)
    age = (night - champion.trained_as_of).days
    finding = (
        f"{champion.name} was trained as of {champion.trained_as_of}, {count(age, 'day')} ago."
    )
    if age <= max_days:
        return Check("model_age", "ok", finding)
    if retrained_as_of and (night - retrained_as_of).days <= max_days:
        message = f"{finding} The retraining as of {retrained_as_of} did not replace it."
        return Check("model_age", "notice", message)
    return Check("model_age", "attention", f"{finding} Run `fraud train`.", (champion.model_id,))
