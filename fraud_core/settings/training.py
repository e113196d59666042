"""What retraining learns from, tries and promotes."""

from typing import Annotated, Literal, TypeVar

from pydantic import BeforeValidator, Field, JsonValue

from fraud_core.settings.section import Section

T = TypeVar("T")
Choices = Annotated[
    tuple[T, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    Field(min_length=1),
]


class Grid(Section):
    """A `[[training.candidates]]` table. Each list is tried in every combination with the rest."""

    model: Choices[str]
    resampler: Choices[str] | None = None
    ratio: Choices[float] | None = None
    selector: Choices[str] | None = None
    keep: Choices[int] | None = None
    select_first: Choices[bool] | None = None
    cost_sensitive: Choices[bool] | None = None
    params: dict[str, Choices[JsonValue]] = Field(default_factory=dict)


class Training(Section):
    seed: int = Field(default=0, ge=0, lt=2**31)
    days: int = Field(default=180, ge=1)
    max_rows: int = Field(default=300_000, ge=1000)
    folds: int = Field(default=3, ge=1)
    links: tuple[Annotated[tuple[str, ...], Field(min_length=2)], ...] = ()
    most_links: int = Field(default=10, ge=0)
    candidates: tuple[Grid, ...] = ()
    blend: bool = True
    promotion: Literal["automatic", "manual"] = "automatic"
    allow_giveaways: tuple[str, ...] = ()
    keep_models: int = Field(default=10, ge=2)
