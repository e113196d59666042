"""Guessing the amount, its sign, its unit and its currency."""

import re

from fraud_core.intake.currencies import CODES_BY_NUMBER
from fraud_core.intake.header import quoted
from fraud_core.intake.numbers import CURRENCY_CODES
from fraud_core.intake.sample import vocabulary as names
from fraud_core.intake.sample.columns import MOSTLY, Column, share
from fraud_core.intake.sample.draft import ANY_NAME, Draft, sql_name
from fraud_core.intake.texts import among

SIGNED = "signed_amount"
_ALWAYS_FILLED = 0.99
_MOST_SPELLINGS = 6  # of debit and credit, with stray values
# So many whole amounts are no longer chance.
_MANY_WHOLE = 10
# Codes that are also English words, as in "amount all time".
_WORDS = ("ALL", "TOP", "TRY", "CUP", "MAD", "PEN")


def find_amount(draft: Draft) -> list[Column]:
    def fits(column: Column) -> bool:
        excluded = column.mentions(f"{names.NOT_THE_AMOUNT}|{names.AFTERWARDS}")
        return not excluded and column.filled > MOSTLY and column.is_numeric

    found = (
        draft.first(names.AMOUNT[:1], fits)
        or _debit_and_credit(draft)[:1]
        or draft.first(names.AMOUNT, fits)
    )
    if not found:
        priced = [c for c in draft.free.values() if fits(c) and c.looks_like(r"[.,][0-9]{2}\b")]
        return priced if len(priced) == 1 else []
    # A processor's own conversion spares the user a table of rates.
    if any(currency.distinct > 1 for currency in _currency_of(found[0], draft)):
        converted = draft.first(
            names.AMOUNT,
            lambda c: fits(c) and _is_converted(c) and c.filled > _ALWAYS_FILLED,
        )
        return converted or found
    return found


def set_money(draft: Draft, amount: Column) -> None:
    _set_sign(draft, amount)
    for currency in _currency_of(amount, draft):
        written = (code.upper() for code in currency.commonest())
        codes = list(dict.fromkeys(CODES_BY_NUMBER.get(code, code) for code in written))
        draft.assign("currency", [currency])
        draft.file["rates"] = {codes[0]: 1.0}
        if len(codes) > 1:
            draft.notes.append(
                f"Add {quoted(codes[1:])} to file.rates, with the worth of each in "
                f"{codes[0]}. Until then their rows are rejected."
            )
    _set_unit(draft, amount)


def _set_unit(draft: Draft, amount: Column) -> None:
    numbers, has_currency = amount.numbers.drop_nulls(), "currency" in draft.columns
    if (numbers != numbers.floor()).any():
        return
    # Stripe's API, whose records have this key, counts in minor units too.
    is_minor = amount.is_called(names.MINOR_UNITS) or "livemode" in draft.free
    if is_minor and has_currency:
        draft.file["minor_units"] = True
        draft.notes.append(f"{amount.name} is taken to be in minor units, such as cents.")
    elif is_minor or amount.is_called(names.HUNDREDTHS):
        draft.file["amount_scale"] = draft.file.get("amount_scale", 1) / 100
        draft.notes.append(f"{amount.name} is taken to be in cents.")
    elif len(numbers) > _MANY_WHOLE:
        setting = "minor_units = true" if has_currency else "amount_scale = 0.01"
        draft.notes.append(f"Every amount is whole. If they are cents, set file.{setting}.")


def _set_sign(draft: Draft, amount: Column) -> None:
    """Purchases outnumber refunds, whichever side of the account the file is written from."""
    pair = _debit_and_credit(draft, amount)
    negative = share(amount.numbers.filter(amount.numbers != 0) < 0)
    if amount in pair:
        purchase, refund = (f"{'-' * _is_negative(c)}number({sql_name(c)})" for c in pair)
        sql = f"coalesce({purchase} - ({refund}), {purchase}, 0 - ({refund}))"
        _define_amount(draft, sql, f"{pair[0].name} holds purchases, and {pair[1].name} refunds.")
        draft.use(*pair)
    elif negative > 0.5:
        draft.file["amount_scale"] = -1
        draft.notes.append("Most amounts are negative, so those are taken as the purchases.")
    elif not negative:
        for column in draft.first([ANY_NAME], _sides):
            sale, back = _sides(column)
            number = f"number({sql_name(amount)})"
            cases = f"WHEN '{sale}' THEN {number} WHEN '{back}' THEN -abs({number})"
            sql = f"CASE upper({sql_name(column)}) {cases} END"
            _define_amount(
                draft, sql, f"In {column.name}, {sale} is a purchase and {back} a refund."
            )
            draft.use(column)
        for column in draft.first([ANY_NAME], _may_be_sides):
            draft.notes.append(
                f"If {column.name} marks the refunds, give the amount its sign with file.define."
            )


def _define_amount(draft: Draft, sql: str, note: str) -> None:
    draft.columns["amount"] = SIGNED
    draft.add("define", SIGNED, sql)
    draft.notes.append(f"{note} If not, correct file.define.")


def _is_negative(column: Column) -> bool:
    return (column.numbers < 0).sum() > (column.numbers > 0).sum()


def _debit_and_credit(draft: Draft, *taken: Column) -> list[Column]:
    """Both columns or neither, the one that is used more first."""
    columns = [c for c in (*draft.free.values(), *taken) if c.is_numeric or c.probe.is_empty()]
    sides = ([c for c in columns if c.is_called(name)][:1] for name in (names.DEBIT, names.CREDIT))
    pair = [column for side in sides for column in side]
    pair.sort(key=lambda column: -column.filled * share(column.numbers != 0))
    return pair if len(pair) == 2 and pair[0].is_numeric else []


def _sides(column: Column) -> list[str]:
    """The column's words for debit and credit, the commoner first."""
    if column.distinct > _MOST_SPELLINGS:
        return []
    named = column.is_called(names.SIDE) and not column.mentions(names.NOT_THE_SIDE)
    for pair in names.SIDES if named else names.PLAIN_SIDES:
        counts = {side: among(column.values, [side]).sum() for side in pair}
        if sum(counts.values()) > MOSTLY * len(column.cells) and (named or all(counts.values())):
            return sorted(pair, key=lambda side: -counts[side])
    return []


def _may_be_sides(column: Column) -> bool:
    is_free = column.distinct == 2 and not column.mentions(names.NOT_THE_SIDE)
    return is_free and any(among(column.values, pair).all() for pair in names.SIDES)


def _is_converted(amount: Column) -> bool:
    codes = set(amount.words.upper().split()) & set(CURRENCY_CODES) - set(_WORDS)
    return bool(codes) or amount.mentions(names.CONVERTED)


def _qualifiers(column: Column) -> set[str]:
    """`Billing Amount` and `Billing Currency Code` are both {billing}."""
    return {word for word in column.words.split() if not re.fullmatch(names.MONEY_WORDS, word)}


def _is_currency(column: Column) -> bool:
    if column.filled <= MOSTLY or not column.looks_like("^.{2,3}$"):
        return False
    # Any small number could be a currency's, so those need a name that says so.
    return column.holds(CURRENCY_CODES) or column.mentions(names.CURRENCY)


def _currency_of(amount: Column, draft: Draft) -> list[Column]:
    """The currency column that goes with this amount, and not with another in the file."""
    own = _qualifiers(amount)
    amounts = [c for c in draft.free.values() if c.mentions("amount|amt") and c is not amount]
    others = [words for words in map(_qualifiers, amounts) if words != own]

    def fits(currency: Column) -> bool:
        words = _qualifiers(currency)
        if words == own or words & own:
            return True
        is_anothers = (words and words in others) or currency.mentions(names.NOT_ITS_CURRENCY)
        return not is_anothers and not _is_converted(amount)

    fitting = [c for c in draft.free.values() if _is_currency(c) and fits(c)]
    return sorted(fitting, key=lambda currency: len(_qualifiers(currency) ^ own))[:1]
