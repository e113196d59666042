"""How files map to transactions and labels."""

import codecs
import re
import unicodedata
from collections.abc import Iterable
from datetime import date, datetime, time
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from fraud_core.settings import expressions
from fraud_core.settings.section import Section

Role = Literal["entity", "numeric", "categorical"]
Event = Literal["purchase", "capture", "reversal", "refund"]

# Names that the product's own tables and frames use, so a user's column must not take them.
RESERVED = frozenset(
    {"row_id", "batch_id", "transaction_id", "occurred_at", "business_day", "amount", "card_id"}
    | {"approved", "currency", "original_amount", "is_fraud", "line", "first_night", "loss"}
    | {"weight", "probability", "ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"}
    | {"has_labels", "labelled_night", "model_id", "part_id", "is_alert", "expected_saving"}
)
# The source of label files that `[labels]` itself maps, and of plain ones.
MAIN_SOURCE = "labels"
MAX_NAME_BYTES = 63
# A PostgreSQL row must fit a page of 8,160 bytes. Long text moves out and leaves a pointer.
ROW_BYTES_FOR_COLUMNS = 7600
BYTES_OF_A_NUMBER = 8
BYTES_OF_A_TEXT = 28


def stored_name(header: str) -> str:
    """A file's header as a column of `fraud.transactions`: `Merchant Name` is `merchant_name`."""
    name = re.sub(r"\W+", "_", header.casefold()).strip("_")
    return f"{name}_value" if name in RESERVED else name


def age_name(header: str) -> str:
    """A column of `columns.times` is stored as its age: `Signed Up` is `signed_up_age_days`."""
    return f"{stored_name(header)}_age_days"


def header_key(header: str) -> str:
    """What two spellings of one header share: `Card No.`, `card_no` and `CardNo` are the same."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", header).casefold())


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


def _parses(sql: str) -> str:
    expressions.parse(sql)
    return sql


def _check_distinct(section: Section, one: str, other: str) -> None:
    first, second = ({v.casefold() for v in getattr(section, name) or ()} for name in (one, other))
    if first & second:
        raise ValueError(f"a value is in both {one} and {other}")


Expression = Annotated[str, AfterValidator(_parses)]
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
    event: str | None = None
    original_id: Names = ()
    currency: str | None = None
    entities: Names = ()
    numeric: Names = ()
    categorical: Names = ()
    times: Names = ()
    context: Names = ()

    @property
    def listed(self) -> dict[Role, tuple[str, ...]]:
        return {"entity": self.entities, "numeric": self.numeric, "categorical": self.categorical}

    @property
    def roles(self) -> dict[str, Role]:
        """The role of each column that models may use, by its stored name."""
        listed = {stored_name(name): role for role, names in self.listed.items() for name in names}
        return listed | dict.fromkeys(map(age_name, self.times), "numeric")

    @property
    def stored(self) -> dict[str, Role]:
        """Those, and the context columns, which are stored like categories."""
        return self.roles | dict.fromkeys(map(stored_name, self.context), "categorical")

    @property
    def life(self) -> list[str]:
        """The columns of a reading that tell of a payment's life, and not of the user's own."""
        # A status says which payments are reversed, unless a feature is already called "event".
        has_events = self.event or (self.approved and "event" not in self.stored)
        return ["event"] * bool(has_events) + ["original_id"] * bool(self.original_id)

    @property
    def inputs(self) -> list[str]:
        """Every column that a model sees, in any form."""
        single = filter(None, (self.amount, self.approved, self.event, self.currency))
        return [*self.entities, *self.numeric, *self.categorical, *self.times, *self.card, *single]

    @model_validator(mode="after")
    def _can_be_stored(self) -> Self:
        seen: dict[str, str] = {}
        plain = (*self.entities, *self.numeric, *self.categorical, *self.context)
        pairs = [(name, stored_name(name)) for name in plain]
        for name, stored in pairs + [(name, age_name(name)) for name in self.times]:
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
        numbers = len(self.numeric) + len(self.times)
        texts = len(seen) - numbers
        if numbers * BYTES_OF_A_NUMBER + texts * BYTES_OF_A_TEXT > ROW_BYTES_FOR_COLUMNS:
            raise ValueError(
                f"{len(seen)} columns do not fit a PostgreSQL row, which has room for "
                f"{ROW_BYTES_FOR_COLUMNS // BYTES_OF_A_NUMBER} numeric or "
                f"{ROW_BYTES_FOR_COLUMNS // BYTES_OF_A_TEXT} text columns; list fewer"
            )
        return self

    @model_validator(mode="after")
    def _nothing_leaks(self) -> Self:
        features = (*self.entities, *self.numeric, *self.categorical, *self.context)
        if self.label and self.label.casefold() in map(str.casefold, self.inputs):
            raise ValueError(
                f"the label '{self.label}' is also an input, which gives the model the answer; "
                "list it only as the label"
            )
        if len(self.card) == 1 and self.card[0] in features:
            raise ValueError(f"the card '{self.card[0]}' is also a feature; list it only as card")
        return self

    @model_validator(mode="after")
    def _life_can_be_followed(self) -> Self:
        if self.original_id and len(self.original_id) != len(self.id):
            raise ValueError("original_id needs as many columns as id, whose values it holds")
        for name in set(self.life) & set(self.stored):
            raise ValueError(f"with columns.{name} set, no other column can be stored as {name}")
        return self


class Format(Section):
    """What a file may be unable to say for itself. Label files have settings of their own."""

    day_first: bool | None = None
    decimal: Literal[".", ","] | None = None
    timezone: Zone | None = None
    encoding: str | None = None
    delimiter: str | None = Field(default=None, pattern=r"^[\t -!#-/:-@\[-`{-~]$")
    sheet: str | None = None
    keep: dict[str, Values] = Field(default_factory=dict)
    define: dict[str, Expression] = Field(default_factory=dict)
    fraud_values: Values | None = None

    def behind(self, names: Iterable[str]) -> list[str]:
        """The file's own columns that these names stand for, or are defined from."""
        used = (
            expressions.columns_used(self.define[name]) if name in self.define else [name]
            for name in names
        )
        return list(dict.fromkeys(chain.from_iterable(used)))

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
    amount_scale: float = 1
    # A table gives the decimals of the currencies in which a processor departs from ISO 4217.
    minor_units: bool | dict[str, Annotated[int, Field(ge=0, le=4)]] | None = None
    approved_values: Values | None = None
    declined_values: Values | None = None
    events: dict[Event, Values] = Field(default_factory=dict)
    rates: dict[str, Annotated[float, Field(gt=0)]] | Path = Field(default_factory=dict)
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

    @field_validator("rates")
    @classmethod
    def _beside_the_settings(cls, rates: Any, info: ValidationInfo) -> Any:
        folder = (info.context or {}).get("folder", Path())
        return folder / rates.expanduser() if isinstance(rates, Path) else rates

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        _check_distinct(self, "approved_values", "declined_values")
        if self.minor_units and abs(self.amount_scale) != 1:
            raise ValueError("minor_units scales the amounts already; remove amount_scale")
        return self


class LabelSource(Format):
    """How one kind of label file is read."""

    id: Names = ()
    # A column, or true where every row is a fraud.
    is_fraud: str | Literal[True] | None = None
    reported_at: Names = ()
    genuine_values: Values | None = None

    @model_validator(mode="after")
    def _values_are_distinct(self) -> Self:
        _check_distinct(self, "fraud_values", "genuine_values")
        return self


class LabelSettings(LabelSource):
    delay_days: int = Field(default=30, ge=0)
    final_days: int = Field(default=120, ge=0)
    sources: dict[str, LabelSource] = Field(default_factory=dict)

    @field_validator("sources")
    @classmethod
    def _named_plainly(cls, sources: dict[str, LabelSource]) -> dict[str, LabelSource]:
        if MAIN_SOURCE in sources or not all(re.fullmatch(r"[^\W_][\w-]*", n) for n in sources):
            raise ValueError(f"name each with letters, digits, - or _, and none '{MAIN_SOURCE}'")
        return sources
