"""The reviewers' queue, and how long data is kept."""

from pydantic import Field

from fraud_core.settings.section import Section

CENTURY = 36_500


class Review(Section):
    daily_capacity: int | None = Field(default=None, ge=0, le=1_000_000_000)
    expire_days: int = Field(default=14, ge=1, le=CENTURY)
    claim_minutes: float = Field(default=30, gt=0, le=7 * 24 * 60)


class Retention(Section):
    days: int | None = Field(default=None, ge=1, le=CENTURY)
