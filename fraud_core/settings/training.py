"""What retraining learns from, tries and promotes."""

from pydantic import Field

from fraud_core.settings.section import Section


class Training(Section):
    seed: int = Field(default=0, ge=0)
    days: int = Field(default=180, ge=1)
    max_rows: int = Field(default=300_000, ge=1000)
    folds: int = Field(default=3, ge=1)
