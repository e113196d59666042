"""How files map to transactions and labels."""

import codecs
import re
from datetime import date, datetime, time
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from fraud_core.settings.section import Section

Role = Literal["entity", "numeric", "categorical"]

# Names that the product's own tables and frames use, so a user's column must not take them.
RESERVED = frozenset(
    {"row_id", "batch_id", "transaction_id", "occurred_at", "business_day", "amount", "card_id"}
    | {"approved", "currency", "original_amount", "is_fraud", "line", "first_night", "loss"}
    | {"weight", "probability", "ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"}
    | {"has_labels", "labelled_night", "model_id", "part_id", "is_alert", "expected_saving"}
)
MAX_NAME_BYTES = 63
# A PostgreSQL row must fit a page of 8,160 bytes. Long text moves out and leaves a pointer.
ROW_BYTES_FOR_COLUMNS = 7600
BYTES_OF_A_NUMBER = 8
BYTES_OF_A_TEXT = 28


def stored_name(header: str) -> str:
    """A file's header as a column of `fraud.transactions`: `Merchant Name` is `merchant_name`."""
    name = re.sub(r"\W+", "_", header.casefold()).strip("_")
    return f"{name}_value" if name in RESERVED else name


def header_key(header: str) -> str:
    """What two spellings of one header share: `Card No.`, `card_no` and `CardNo` are the same."""
    return re.sub(r"[\W_]+", "", header.casefold())


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value,)


def _as_texts(value: Any) -> tuple[str, ...]:
    return tuple(map(str, _listed(value)))


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("not a time zone; use a name such as Europe/Berlin") from None
    return name


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Values = Annotated[tuple[str, ...], BeforeValidator(_as_texts), Field(min_length=1)]
Zone = Annotated[str, AfterValidator(_known_zone)]


class Columns(Section):
    id: Names = ()
    time: Names = Field(min_length=1)
    amount: str
    label: str | None = None
    card: Names = ()
    approved: str | None = None
    currency: str | None = None
    entities: Names = ()
    numeric: Names = ()
    categorical: Names = ()

    @property
    def listed(self) -> dict[Role, tuple[str, ...]]:
        return {"entity": self.entities, "numeric": self.numeric, "categorical": self.categorical}

    @property
    def roles(self) -> dict[str, Role]:
        """The role of each entity, numeric and categorical column, by its stored name."""
        return {stored_name(name): role for role, names in self.listed.items() for name in names}

    @model_validator(mode="after")
    def _can_be_stored(self) -> Self:
        seen: dict[str, str] = {}
        for name in (*self.entities, *self.numeric, *self.categorical):
            stored = stored_name(name)
            if not 0 < len(stored.encode()) <= MAX_NAME_BYTES:
                raise ValueError(
                    f"'{name}' cannot name a PostgreSQL column, which takes 1 to "
                    f"{MAX_NAME_BYTES} letters or digits; rename it in the files"
                )
            if stored in seen:
                raise ValueError(
                    f"'{seen[stored]}' and '{name}' would both be stored as {stored}; list one"
                )
            seen[stored] = name
        texts = len(self.entities) + len(self.categorical)
        if len(self.numeric) * BYTES_OF_A_NUMBER + texts * BYTES_OF_A_TEXT > ROW_BYTES_FOR_COLUMNS:
            raise ValueError(
                f"{len(seen)} columns do not fit a PostgreSQL row, which has room for "
                f"{ROW_BYTES_FOR_COLUMNS // BYTES_OF_A_NUMBER} numeric or "
                f"{ROW_BYTES_FOR_COLUMNS // BYTES_OF_A_TEXT} text columns; list fewer"
            )
        return self

    @model_validator(mode="after")
    def _nothing_leaks(self) -> Self:
        features = (*self.entities, *self.numeric, *self.categorical)
        inputs = (*features, *self.card, self.amount, self.approved, self.currency)
        if self.label and self.label.casefold() in {name.casefold() for name in inputs if name}:
            raise ValueError(
                f"the label '{self.label}' is also an input, which gives the model the answer; "
                "list it only as the label"
            )
        if len(self.card) == 1 and self.card[0] in features:
            raise ValueError(f"the card '{self.card[0]}' is also a feature; list it only as card")
        return self


class Format(Section):
    """What a file may be unable to say for itself. Label files have settings of their own."""

    day_first: bool | None = None
    timezone: Zone | None = None
    encoding: str | None = None
    delimiter: str | None = Field(default=None, pattern=r"^[\t -!#-/:-@\[-`{-~]$")
    sheet: str | None = None
    keep: dict[str, Values] = Field(default_factory=dict)
    fraud_values: Values | None = None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")  # unlike a lookup, this refuses codecs such as base64
        except LookupError:
            raise ValueError("not an encoding; use a name such as cp1250") from None
        # Plain UTF-8 would keep a byte order mark as text.
        return "utf-8-sig" if name and codecs.lookup(name).name == "utf-8" else name


class File(Format):
    time_origin: datetime | None = None
    time_unit: Literal["days", "hours", "minutes", "seconds", "milliseconds"] = "seconds"
    decimal: Literal[".", ","] | None = None
    amount_scale: float = 1
    approved_values: Values | None = None
    rates: dict[str, Annotated[float, Field(gt=0)]] = Field(default_factory=dict)
    plain_ids: bool = False
    max_bad_share: float = Field(default=0.05, ge=0, le=1)
    max_gigabytes: float = Field(default=8, gt=0)
    settle_seconds: float = Field(default=2, ge=0)

    @field_validator("time_origin", mode="before")
    @classmethod
    def _from_midnight(cls, origin: Any) -> Any:
        return datetime.combine(origin, time()) if type(origin) is date else origin

    @field_validator("amount_scale")
    @classmethod
    def _keeps_amounts(cls, scale: float) -> float:
        if scale == 0:
            raise ValueError("0 would erase every amount; use 0.01 for cents")
        return scale


class Labels(Format):
    delay_days: int = Field(default=30, ge=0)
    final_days: int = Field(default=120, ge=0)
    id: Names = ()
    is_fraud: str | None = None
    reported_at: Names = ()
    genuine_values: Values | None = None

    @model_validator(mode="after")
    def _values_are_distinct(self) -> Self:
        fraud = {value.casefold() for value in self.fraud_values or ()}
        if fraud & {value.casefold() for value in self.genuine_values or ()}:
            raise ValueError("a value is in both fraud_values and genuine_values")
        return self
