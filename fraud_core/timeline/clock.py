"""The data's clock, on which alerts expire, days become final and old rows are removed.

Say that the last night was 14 March. Any row of 15 March moves the clock to that day. Rows of
31 March are scored too, but the jump is provisional, and the clock stays. If 1 and 2 April follow,
the clock moves to 2 April. If 15 March comes instead, the jump lapses.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from fraud_core.timeline.trading_days import is_next

DAYS_TO_CONFIRM_A_JUMP = 2


@dataclass(frozen=True)
class Cutoff:
    """The last file and the last label that had arrived when a night began."""

    batch_id: int
    label_id: int


@dataclass(frozen=True)
class Clock:
    night: date | None = None
    provisional: Sequence[date] = ()  # a jump, and the days that have followed it so far

    def after(self, arrived: Collection[date], stored: Sequence[date]) -> "Clock":
        """The clock once rows of these days are in. `stored` is every stored day, in order."""
        new = {day for day in arrived if day >= (self.night or day)}
        if not new:
            return self
        resumed = min(new)
        night = self.night or resumed
        ahead: list[date] = []
        for day in sorted({*new, *self.provisional} - {night}):
            before = ahead[-1] if ahead else night
            follows = is_next(before, day, stored)
            if day > resumed and day not in new and not follows:
                continue  # it lapses
            # Mistyped dates in one file don't confirm one another. A later night's days do.
            ahead = [*ahead, day] if follows or before in self.provisional else [day]
            if len(ahead) > DAYS_TO_CONFIRM_A_JUMP:
                night = ahead.pop(0)
            while ahead and is_next(night, ahead[0], stored):
                night = ahead.pop(0)
        return Clock(night, tuple(ahead))

    def first_night(self, moved: "Clock", to_score: Collection[date]) -> date | None:
        """The first night to know what arrives while the clock goes from here to `moved`.

        That is the night after the last one that stands. When more of that night's own day
        arrives, it is run again, and so is itself the first.
        """
        if self.night is None or moved.night is None:
            return None
        standing = [
            day
            for day in self.provisional
            if day not in to_score and (day <= moved.night or day in moved.provisional)
        ]
        last = max(standing, default=self.night)
        return last if last in to_score else last + timedelta(1)
