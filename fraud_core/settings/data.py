"""How files map to transactions and labels."""

import re
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from fraud_core.settings.section import Section

Names = Annotated[tuple[str, ...], BeforeValidator(lambda v: (v,) if isinstance(v, str) else v)]
Role = Literal["entity", "numeric", "categorical"]

# Names that the product's own tables and frames use, so a user's column must not take them.
RESERVED = frozenset(
    {"row_id", "batch_id", "transaction_id", "occurred_at", "business_day", "amount", "card_id"}
    | {"approved", "currency", "original_amount", "is_fraud", "line", "first_night", "loss"}
    | {"weight", "probability", "ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"}
)


def stored_name(header: str) -> str:
    """A file's header as a column of `fraud.transactions`: `Merchant Name` is `merchant_name`."""
    name = re.sub(r"\W+", "_", header.casefold()).strip("_")
    return f"{name}_value" if name in RESERVED else name


class Columns(Section):
    id: Names = ()
    time: Names
    amount: str
    label: str | None = None
    card: Names = ()
    approved: str | None = None
    currency: str | None = None
    entities: Names = ()
    numeric: Names = ()
    categorical: Names = ()

    @property
    def roles(self) -> dict[str, Role]:
        """The role of each entity, numeric and categorical column, by its stored name."""
        listed: dict[Role, Names] = {
            "entity": self.entities,
            "numeric": self.numeric,
            "categorical": self.categorical,
        }
        return {stored_name(name): role for role, names in listed.items() for name in names}


class File(Section):
    time_origin: datetime | None = None
    day_first: bool | None = None
    keep: dict[str, Names] = Field(default_factory=dict)
    settle_seconds: float = Field(5, ge=0)


class Labels(Section):
    delay_days: int = Field(30, ge=0)
    final_days: int = Field(120, ge=0)
