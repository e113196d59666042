"""Transactions and labels that come from another database."""

from typing import Annotated

from pydantic import Field

from fraud_core.settings.section import Section

QueryName = Annotated[str, Field(pattern=r"^[^\W_][\w-]*$")]


class Query(Section):
    # The name of the variable, so that no password is ever in fraud.toml.
    url_env: str = Field(pattern=r"^[A-Za-z_]\w*$")
    sql: str = Field(min_length=1)
    window: str
    overlap_days: int = Field(default=3, ge=1, le=3650)
    labels: bool = False
