"""What a model's features are made from. It is stored with the model."""

from collections.abc import Iterable
from typing import Any, Self

import polars as pl
from pydantic import model_validator

from fraud_core.features import families
from fraud_core.features.aggregate import AMOUNT, CARD, MEMORY_DAYS, WINDOWS, Aggregate, Key
from fraud_core.settings import Settings
from fraud_core.settings.data import Role
from fraud_core.settings.section import Section

# It rises when a feature changes its meaning. Version 1 took verdicts for reports, and took no
# notice of how far label files were behind.
VERSION = 2


class FeatureSpec(Section):
    version: int = VERSION
    timezone: str
    delay_days: int
    has_card: bool
    has_approved: bool
    roles: dict[str, Role]
    # Columns that each payment raises (1) or lowers (-1) by its amount, most reliable first.
    running_totals: tuple[tuple[str, int], ...] = ()
    aggregates: tuple[Aggregate, ...] = ()  # one for each feature

    @model_validator(mode="before")
    @classmethod
    def _version_1_had_one_list(cls, stored: dict[str, Any]) -> dict[str, Any]:
        if stored.get("version") != 1:
            return stored
        roles = (stored[name] for name in ("roles", "has_card", "has_approved"))
        return stored | {"aggregates": families.of_roles(*roles)}

    @classmethod
    def of(cls, settings: Settings) -> "FeatureSpec":
        """With the features that the columns' roles call for. Training adds to them."""
        columns = settings.columns
        has_card, has_approved = bool(columns.card), columns.approved is not None
        return cls(
            timezone=settings.timezone,
            delay_days=settings.labels.delay_days,
            has_card=has_card,
            has_approved=has_approved,
            roles=columns.roles,
            aggregates=families.of_roles(columns.roles, has_card, has_approved),
        )

    def adding(self, aggregates: Iterable[Aggregate]) -> Self:
        return self.with_only([*self.aggregates, *aggregates])

    def with_only(self, aggregates: Iterable[Aggregate]) -> Self:
        return self.model_copy(update={"aggregates": tuple(dict.fromkeys(aggregates))})

    def includes(self, other: "FeatureSpec") -> bool:
        """Whether it has all of the other's features, with the same meaning."""
        is_alike = self.with_only([]) == other.with_only([])
        return is_alike and set(other.aggregates) <= set(self.aggregates)

    @property
    def keys(self) -> list[Key]:
        """What history is looked up by."""
        return list(dict.fromkeys(each.key for each in self.aggregates if each.key))

    @property
    def links(self) -> list[Key]:
        """The keys that are not simply the card, an entity or a category."""
        plain = [CARD, *self.named("entity"), *self.named("categorical")]
        return [key for key in self.keys if len(key) > 1 or key[0] not in plain]

    def is_number(self, name: str) -> bool:
        return name == AMOUNT or self.roles.get(name) == "numeric"

    def named(self, role: Role) -> list[str]:
        # Sorted, because the database does not keep the order of a JSON object.
        return sorted(name for name, its_role in self.roles.items() if its_role == role)

    @property
    def label_lag(self) -> int:
        """The age in days at which silence says something. A night never knows its own labels."""
        return max(self.delay_days, 1)

    @property
    def lookback_days(self) -> int:
        """The longest window: of transactions this old, or older, only frauds are remembered."""
        return self.label_lag + WINDOWS[-1]

    @property
    def memory_days(self) -> int:
        """No feature sees a fraud this old, or older."""
        remembers = any(each.function in families.REMEMBERING for each in self.aggregates)
        return max(self.lookback_days, MEMORY_DAYS * remembers)

    @property
    def row_schema(self) -> dict[str, Any]:
        own = {
            "row_id": pl.Int64,
            "transaction_id": pl.String,
            "occurred_at": pl.Datetime("us", "UTC"),
            "business_day": pl.Date,
            "first_night": pl.Date,
            "amount": pl.Float64,
            "approved": pl.Boolean,
            CARD: pl.String,
        }
        users = {
            name: pl.Float64 if role == "numeric" else pl.String
            for name, role in sorted(self.roles.items())
        }
        return own | users

    def why_unusable(self, settings: Settings) -> str | None:
        """What keeps a model with these features from scoring under today's settings."""
        current = self.of(settings)
        if not 1 <= self.version <= VERSION:
            return "was trained on features that this release computes differently"
        lacking = [name for name in self.roles if name not in current.roles]
        lacking += ["card"] * (self.has_card and not current.has_card)
        lacking += ["approved"] * (self.has_approved and not current.has_approved)
        if lacking:
            return f"was trained with {', '.join(lacking)}, which [columns] no longer has"
        return None
