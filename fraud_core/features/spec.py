"""What a model's features are made from. It is stored with the model."""

from typing import Any

import polars as pl

from fraud_core.settings import Settings
from fraud_core.settings.data import Role
from fraud_core.settings.section import Section

CARD = "card_id"
WINDOWS = (1, 7, 30)  # days
COVERAGE = {"business_day": pl.Date, "has_labels": pl.Boolean, "labelled_night": pl.Date}


class FeatureSpec(Section):
    version: int = 1  # rises when a feature changes its meaning
    timezone: str
    delay_days: int
    has_card: bool
    has_approved: bool
    roles: dict[str, Role]

    @classmethod
    def of(cls, settings: Settings) -> "FeatureSpec":
        columns = settings.columns
        return cls(
            timezone=settings.timezone,
            delay_days=settings.labels.delay_days,
            has_card=bool(columns.card),
            has_approved=columns.approved is not None,
            roles=columns.roles,
        )

    def named(self, role: Role) -> list[str]:
        # Sorted, because the database does not keep the order of a JSON object.
        return sorted(name for name, its_role in self.roles.items() if its_role == role)

    @property
    def keys(self) -> list[str]:
        """The columns that history is looked up by."""
        return [CARD] * self.has_card + self.named("entity") + self.named("categorical")

    @property
    def label_lag(self) -> int:
        """The age in days at which silence says something. A night never knows its own labels."""
        return max(self.delay_days, 1)

    @property
    def lookback_days(self) -> int:
        """The longest window: no feature sees a transaction this old, or older."""
        return self.label_lag + WINDOWS[-1]

    @property
    def history_schema(self) -> dict[str, Any]:
        return {
            "row_id": pl.Int64,
            "occurred_at": pl.Datetime("us", "UTC"),
            "business_day": pl.Date,
            "first_night": pl.Date,
            "amount": pl.Float64,
            "approved": pl.Boolean,
        } | dict.fromkeys(self.keys, pl.String)

    @property
    def row_schema(self) -> dict[str, Any]:
        numeric = dict.fromkeys(self.named("numeric"), pl.Float64)
        ids = {"transaction_id": pl.String, CARD: pl.String}
        return self.history_schema | COVERAGE | ids | numeric

    def why_unusable(self, settings: Settings) -> str | None:
        """What keeps a model with these features from scoring under today's settings."""
        current = self.of(settings)
        if self.version != current.version:
            return "was trained on features that this release computes differently"
        lacking = [name for name in self.roles if name not in current.roles]
        lacking += ["card"] * (self.has_card and not current.has_card)
        lacking += ["approved"] * (self.has_approved and not current.has_approved)
        if lacking:
            return f"was trained with {', '.join(lacking)}, which [columns] no longer has"
        return None
