"""Which changes to rules and lists a part is decided under.

Say that a night has scored file 7, and a rule is then added. It holds for file 8 and all later
ones, even if file 8 was already waiting or has more rows of the same day. The rows of file 7 never
see it, however often they are scored again. History had no night, so it goes by its day.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from fraud_core.timeline.arrivals import Part


@dataclass(frozen=True)
class Change:
    change_id: int
    after_batch: int  # the last file that a night had taken up
    first_night: date | None  # the day after the last one stored, if any was


def last_known(changes: Sequence[Change], part: Part) -> int:
    """The id of the last change that holds for this part, or 0."""

    def holds(change: Change) -> bool:
        if part.state == "history":
            return part.business_day >= (change.first_night or date.max)
        return part.batch_id > change.after_batch

    return max((change.change_id for change in changes if holds(change)), default=0)
