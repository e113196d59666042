from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A frozen table of `fraud.toml` that refuses keys it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
