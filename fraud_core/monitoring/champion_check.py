"""Whether a person has to decide which model serves."""

from dataclasses import dataclass
from datetime import date

from fraud_core.monitoring.checks import Check


@dataclass(frozen=True)
class Standing:
    """Of the champion, and of the refit that is held back from replacing it."""

    assumed_delay_days: int | None
    held_id: str | None
    held_because: str | None
    retracted_batch_id: int | None  # a file that the champion learned from
    last_day: date  # that it learned from


def champion(standing: Standing | None) -> Check:
    if standing is None:
        return Check("champion", "pending", "No model has been trained yet.")
    if batch_id := standing.retracted_batch_id:
        message = f"The champion learned from the retracted batch {batch_id}. Run `fraud train`."
        subjects = (f"batch {batch_id}",)
        return Check("champion", "attention", message, subjects, standing.last_day, True)
    if standing.held_id:
        message = (
            f"A refit is held, and the champion stays: {standing.held_because}. "
            f"`fraud models compare {standing.held_id}` shows how the two differ. Check the label "
            "files, and take back a wrong one with `fraud batches retract`. If they are right, "
            f"run `fraud models promote {standing.held_id}`."
        )
        return Check("champion", "attention", message, (standing.held_id,))
    if standing.assumed_delay_days is not None:
        message = (
            "The champion is provisional: its history was too short for labels to mature, so it "
            "may understate fraud. A retraining replaces it once enough transactions have matured."
        )
        return Check("champion", "notice", message)
    return Check("champion", "ok", "No refit waits for a decision.")
