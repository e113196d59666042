"""Where the review console is reached, and how long its sessions last."""

from pydantic import Field

from fraud_core.settings.section import Section


class Console(Section):
    # On 127.0.0.1. Unset, the workspace finds one of its own.
    port: int | None = Field(default=None, ge=1024, le=65535)
    # What people type to reach it through a TLS proxy, such as "https://review.example.com".
    url: str | None = Field(default=None, pattern=r"^https://[a-z0-9.-]+(:[0-9]+)?/?$")
    idle_minutes: float = Field(default=60, gt=0, le=12 * 60)
