"""How to build a model. With the data and a seed, a recipe identifies the result."""

from collections.abc import Collection
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from fraud_core.models.zoo import BLEND, MODELS, RESAMPLERS, SELECTORS


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str
    params: dict[str, Any] = {}
    resampler: str = "none"
    ratio: float = Field(default=1.0, gt=0, le=1)  # fraud rows per genuine row, once resampled
    neighbours: int = Field(default=5, ge=1)  # that a synthetic fraud may be drawn towards
    selector: str | None = None
    keep: int | None = Field(default=None, ge=1)  # features selected; unset: half of them
    select_first: bool = True  # select before resampling
    cost_sensitive: bool = False
    members: tuple["Recipe", ...] = ()  # of a blend, whose score is the mean of theirs
    thin: bool = True  # learn from the hard genuine rows and a weighted sample of the easy ones
    tame_tails: bool = True  # off: scaling is plain standardisation

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        _require("model", self.model, [*MODELS, BLEND])
        _require("resampler", self.resampler, RESAMPLERS)
        if self.selector is not None:
            _require("selector", self.selector, SELECTORS)
        if self.model != BLEND:
            if self.members:
                raise ValueError(f'only the model "{BLEND}" has members')
            for name in self.params:
                _require(f"{self.model} parameter", name, MODELS[self.model].params)
        elif len(self.members) < 2:
            raise ValueError("a blend needs at least two members")
        elif self.params or self.resampler != "none" or self.selector or self.cost_sensitive:
            raise ValueError("a blend has only members; set everything else on them")
        return self

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def name(self) -> str:
        if self.members:
            return f"{BLEND}({', '.join(member.name for member in self.members)})"
        params = ", ".join(f"{key}={value}" for key, value in sorted(self.params.items()))
        resampler = self.resampler + ("" if self.ratio == 1 else f"({self.ratio:g})")
        selector = self.selector and self.selector + (f"({self.keep})" if self.keep else "")
        steps = [selector, resampler if self.resampler != "none" else None]
        parts = [
            self.model + (f"({params})" if params else ""),
            *(steps if self.select_first else reversed(steps)),
            "cost_sensitive" if self.cost_sensitive else None,
            *(
                f"{option}={getattr(self, option)}"
                for option in ("neighbours", "thin", "tame_tails")
                if getattr(self, option) != Recipe.model_fields[option].default
            ),
        ]
        return "+".join(part for part in parts if part)


def _require(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise ValueError(f'unknown {kind} "{name}"; choose from: {", ".join(known) or "(none)"}')
