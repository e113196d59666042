"""The reviewers' queue, and how long data is kept."""

from pydantic import Field

from fraud_core.settings.section import Section


class Review(Section):
    daily_capacity: int | None = Field(default=None, ge=0)
    expire_days: int = Field(default=14, ge=1)


class Retention(Section):
    pass
