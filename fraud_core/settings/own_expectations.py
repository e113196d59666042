"""The user's own expectations of a transaction file."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from fraud_core.settings.data import Columns
from fraud_core.settings.section import Section

_ALWAYS_READ = ("transaction_id", "occurred_at", "business_day", "amount", "card_id", "approved")


class OwnExpectation(Section):
    """Further keys are the expectation's arguments.

    Great Expectations checks those when a file is loaded, as it is too slow to import for every
    command.
    """

    model_config = ConfigDict(extra="allow")

    type: str = Field(pattern="^expect_[a-z_]+$")
    action: Literal["refuse", "flag"] = "refuse"
    description: str | None = None

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @property
    def columns(self) -> list[str]:
        single = (self.arguments.get(key) for key in ("column", "column_A", "column_B"))
        several = self.arguments.get("column_list", [])
        names = [*single, *(several if isinstance(several, list) else [several])]
        return list(dict.fromkeys(str(name) for name in names if name is not None))


def columns_to_expect(columns: Columns) -> list[str]:
    """What an expectation may name: the columns of `fraud.transactions` that come from the file."""
    money = ("currency", "original_amount") if columns.currency else ()
    return [*_ALWAYS_READ, *money, *columns.stored]
