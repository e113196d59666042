"""From the number in a file to money: its scale, its currency and the day's exchange rate."""

from datetime import date, timedelta
from pathlib import Path

import polars as pl
from iso4217 import Currency

from fraud_core.errors import FraudError, Refused
from fraud_core.intake.header import quoted
from fraud_core.intake.numbers import currency_signs
from fraud_core.intake.reading import Faults
from fraud_core.intake.texts import as_text
from fraud_core.settings import Settings
from fraud_core.settings.data import File

# Below the smallest card number, so that none is ever stored as an amount.
MAX_AMOUNT = 5e10
DECIMALS = 4
# Long enough for rates that are published once a month.
RATE_LASTS = timedelta(35)
# Card networks name a currency by its number, such as 978 for EUR.
CODES_BY_NUMBER = {f"{c.number:0{width}}": c.code for c in Currency for width in (1, 3)}
_EXPONENTS = {c.code: c.exponent for c in Currency if c.exponent is not None}


def read_money(
    cells: pl.DataFrame, written: pl.Series, days: pl.Series, settings: Settings, faults: Faults
) -> list[pl.Series]:
    """The amount and, with a currency column, the currency and the amount in it."""
    name, currency_name, file = settings.columns.amount, settings.columns.currency, settings.file
    faults.add(~written.is_finite().fill_null(False), f"{name} is blank or not a finite number")
    faults.add(written.abs() >= MAX_AMOUNT, f"{name} is too large to be an amount")
    original = written * file.amount_scale
    if not currency_name:
        for column in file.behind([name]):
            _refuse_several_currencies(cells[column])
        return [original.round(DECIMALS)]
    if not file.rates:
        raise Refused("columns.currency needs file.rates, such as rates = { EUR = 1, USD = 0.9 }.")
    rates = _rates(file.rates)
    rated = set(rates["currency"])
    currency = as_text(cells[currency_name]).str.to_uppercase()
    currency = currency.replace({n: code for n, code in CODES_BY_NUMBER.items() if n not in rated})
    rate = _rate_of_each(currency, days, rates)
    dated = " for its day" * isinstance(file.rates, Path)
    faults.add_by_value(rate.is_null(), currency, f"has no rate{dated} in file.rates")
    if file.minor_units:
        faults.add(written != written.floor(), f"{name} has decimals, against file.minor_units")
        original = original / _units(currency, file, faults)
    elif file.minor_units is None:
        _refuse_one_scale(rated, rated & set(currency.unique()), abs(file.amount_scale))
    original = original.round(DECIMALS)
    return [
        (original * rate).round(DECIMALS),
        currency.alias("currency"),
        original.alias("original_amount"),
    ]


def _refuse_several_currencies(cells: pl.Series) -> None:
    signs = currency_signs(cells)
    codes = {sign for sign in signs if sign.isalpha()}
    if len(codes) > 1 or len(signs - codes) > 1:
        raise Refused(
            f"{cells.name} is in several currencies ({quoted(sorted(signs))}). Export the "
            "currency as a column, and set columns.currency and file.rates."
        )


def _units(currency: pl.Series, file: File, faults: Faults) -> pl.Series:
    """How many minor units make one of each row's currency."""
    own = file.minor_units if isinstance(file.minor_units, dict) else {}
    exponents = _EXPONENTS | {code.upper(): exponent for code, exponent in own.items()}
    units = {code: 10.0**exponent for code, exponent in exponents.items()}
    found = currency.replace_strict(units, default=None, return_dtype=pl.Float64)
    faults.add_by_value(found.is_null(), currency, "needs its decimals in file.minor_units")
    return found


def _refuse_one_scale(rated: set[str], present: set[str], scale: float) -> None:
    """A scale of 0.01 turns cents into dollars, but 5000 yen into 50."""
    scales = {
        code: 1 / 10 ** _EXPONENTS[iso]
        for code in rated
        if (iso := CODES_BY_NUMBER.get(code, code)) in _EXPONENTS
    }
    misfits = sorted(code for code in present if scales.get(code, scale) != scale)
    if scale != 1 and scale in scales.values() and misfits:
        raise Refused(
            f"file.amount_scale is {scale:g} for all currencies, but does not fit the decimals of "
            f"{quoted(misfits)}. If amounts are in each currency's minor unit, set "
            "file.minor_units = true in its place. If the scale and the rates are right as they "
            "are, set file.minor_units = false."
        )


def _rates(rates: dict[str, float] | Path) -> pl.DataFrame:
    """Each rate with its currency, and the first and last day on which it may be used."""
    if isinstance(rates, Path):
        table = _read_rates(rates)
        # The currency of the costs is worth 1 for good.
        lapses: pl.Expr = pl.when(pl.col("rate") != 1).then(pl.col("date") + RATE_LASTS)
    else:
        table = pl.DataFrame(
            {"date": date.min, "currency": list(rates), "rate": list(rates.values())}
        )
        lapses = pl.lit(None, pl.Date)
    currency = pl.col("currency").str.strip_chars().str.to_uppercase()
    return table.with_columns(currency, lapses=lapses).sort("date", maintain_order=True)


def _read_rates(path: Path) -> pl.DataFrame:
    schema = {"date": pl.String, "currency": pl.String, "rate": pl.Float64}
    try:
        table = pl.read_csv(path.read_bytes(), columns=list(schema), schema_overrides=schema)
        table = table.filter(pl.any_horizontal(pl.all().is_not_null()))
        usable = pl.col("date").str.contains(r"^\d{4}-") & pl.col("currency").is_not_null()
        usable &= pl.col("rate").is_finite() & (pl.col("rate") > 0)
        if table.select(usable.fill_null(False).all()).item():
            return table.with_columns(pl.col("date").str.to_date("%Y-%m-%d"))
    except OSError as error:
        raise FraudError(
            f"file.rates names {path}, which can't be read: {error.strerror}."
        ) from None
    except pl.exceptions.PolarsError:
        pass
    raise FraudError(
        f"Correct {path}. It needs the header date,currency,rate and rows such as "
        "2026-03-13,USD,0.92, each with a rate above 0."
    )


def _rate_of_each(currency: pl.Series, days: pl.Series, rates: pl.DataFrame) -> pl.Series:
    """The latest rate on or before each row's day."""
    rows = pl.DataFrame({"currency": currency, "day": days})
    pairs = rows.unique().drop_nulls().sort("day")
    found = pairs.join_asof(
        rates, left_on="day", right_on="date", by="currency", check_sortedness=False
    ).filter(pl.col("lapses").is_null() | (pl.col("day") <= pl.col("lapses")))
    return rows.join(found, on=["currency", "day"], how="left", maintain_order="left")["rate"]
