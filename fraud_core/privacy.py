"""Card numbers become keyed tokens before anything is stored or shown."""

import hmac
import re
import traceback
from collections.abc import Callable
from functools import partial

import polars as pl

from fraud_core.errors import FraudError

_GAP = "[ \u00a0\u202f-]"
# In the card column any 12 to 19 digits count, as does a Maestro 0604 that has lost its zero.
_WHOLE = rf"(?:[0-9](?:{_GAP}|[.,'])*){{11,18}}[0-9]|604[0-9]{{8}}"
# Elsewhere long numbers are often ids, so the check digit and an issuer's range must fit too.
_ISSUED = (
    r"4[0-9]{12}(?:[0-9]{3}){0,2}|(?:5[1-5]|2[2-7]|8[12])[0-9]{14}|3[47][0-9]{13}"
    r"|3[05689][0-9]{12,17}|(?:1800|2131)[0-9]{11}|(?:5[06-9]|6[0-9])[0-9]{10,17}|0?604[0-9]{8}"
)
_DIGIT_GROUPS = rf"[0-9]{{3,}}(?:(?:{_GAP}|[._/])[0-9]+)*"
_IN_THOUSANDS = r"[0-9]{1,3}(?:[,.' ][0-9]{3}){3,6}"
_IN_GROUPS = rf"[0-9]{{4}}(?:(?:{_GAP}|[._/])[0-9]{{4,6}}){{2}}|{_IN_THOUSANDS}"
# One hash or UUID in a few hundred holds such a number by chance.
_HASH = (
    r"(?i)^(?:[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$"
)
_DOUBLED = (0, 2, 4, 6, 8, 1, 3, 5, 7, 9)
_HEX_AS_LETTERS = str.maketrans("0123456789abcdef", "ghjkmnpqrsabcdef")
# Files are often named for a moment, such as 20260314130500. No issuer's numbers start so.
_TIMESTAMP = (
    r"20[0-9]{2}(?:0[1-9]|1[0-2])[0-3][0-9][0-2][0-9][0-5][0-9](?:[0-5][0-9](?:[0-9]{3})?)?"
)
HIDDEN = "[card number]"


def card_token(value: str, key: bytes) -> str:
    """What the card column stores for this value. An id that is no card number stays as it is."""
    if re.fullmatch(_WHOLE, value.strip()):
        return _token(re.sub("[^0-9]", "", value), key)
    return _replace_numbers(value, partial(_token, key=key))


def scrub(text: str) -> str:
    """Hide whatever could be a card number, whether or not its check digit fits."""
    long = rf"[0-9]{{12,}}|[0-9]{{4}}(?:{_GAP}[0-9]{{4,}}){{2,}}"
    text = re.sub(long, lambda run: run[0] if re.fullmatch(_TIMESTAMP, run[0]) else HIDDEN, text)
    return _replace_numbers(text, lambda digits: HIDDEN)


def describe(error: Exception) -> str:
    """Its message or, if nobody foresaw it, its traceback. Either may quote a card number."""
    foreseen = isinstance(error, FraudError | OSError)
    return scrub(str(error) if foreseen else "".join(traceback.format_exception(error)))


def tokenise_cards(values: pl.Series, key: bytes) -> pl.Series:
    distinct = _long(values).unique()
    is_whole = distinct.str.contains(f"^(?:{_WHOLE})$")
    whole = distinct.filter(is_whole)
    tokens = (_token(digits, key) for digits in whole.str.replace_all("[^0-9]", "").to_list())
    mapping = dict(zip(whole.to_list(), tokens, strict=True))
    return _mapped(values, mapping | _stray_tokens(distinct.filter(~is_whole), key))


def tokenise_strays(values: pl.Series, key: bytes) -> pl.Series:
    """Any other text column. Tokens keep distinct ids distinct, and alike in every file."""
    return _mapped(values, _stray_tokens(values, key))


def holds_card_number(values: pl.Series) -> pl.Series:
    found = [value for value in _suspects(values) if _replace_numbers(value, _nothing) != value]
    return values.is_in(found).fill_null(False)


def _stray_tokens(values: pl.Series, key: bytes) -> dict[str, str]:
    token = partial(_token, key=key)
    return {value: _replace_numbers(value, token) for value in _suspects(values)}


def _nothing(digits: str) -> str:
    return ""


def _token(digits: str, key: bytes) -> str:
    # Letters only, so that no token looks like a card number itself.
    digest = hmac.digest(key, digits.encode(), "sha256")[:10].hex()
    return f"tok_{digest.translate(_HEX_AS_LETTERS)}_{digits[-4:]}"


def _is_card_number(digits: str) -> bool:
    if not re.fullmatch(_ISSUED, digits):
        return False
    check = sum(map(int, digits[-1::-2])) + sum(_DOUBLED[int(d)] for d in digits[-2::-2])
    return check % 10 == 0


def _replace_numbers(text: str, replacement: Callable[[str], str]) -> str:
    def in_run(run: re.Match[str]) -> str:
        # A number may be followed by other digits, such as its expiry date.
        pieces = re.split("([^0-9])", run[0])
        start = 0
        while start < len(pieces):
            for end in range(min(len(pieces), start + 9), start, -2):
                groups = pieces[start:end:2]
                as_printed = len(groups) == 1 or (
                    len(groups) > 2 and len(groups[0]) == 4 and min(map(len, groups[:-1])) >= 4
                )
                if as_printed and _is_card_number("".join(groups)):
                    pieces[start:end] = [replacement("".join(groups))]
                    break
            start += 2
        return "".join(pieces)

    def in_thousands(number: re.Match[str]) -> str:
        digits = re.sub("[^0-9]", "", number[0])
        return replacement(digits) if _is_card_number(digits) else number[0]

    if re.match(_HASH, text):
        return text
    return re.sub(_IN_THOUSANDS, in_thousands, re.sub(_DIGIT_GROUPS, in_run, text))


def _long(values: pl.Series) -> pl.Series:
    return values.filter(values.str.len_bytes() >= 11)


def _suspects(values: pl.Series) -> pl.Series:
    """The few distinct values that are worth a closer look."""
    values = _long(values)
    possible = values.str.contains(rf"(?:^|[^0-9])(?:{_ISSUED})(?:$|[^0-9])|{_IN_GROUPS}")
    values = values.filter(possible)
    values = values.filter(~values.str.contains(_HASH)).unique()
    if values.is_empty():
        return values
    return values.filter(_check_digit_fits(values.cast(pl.UInt64, strict=False)).fill_null(True))


def _check_digit_fits(numbers: pl.Series) -> pl.Series:
    digits = [pl.first() // pl.lit(10**place, pl.UInt64) % 10 for place in range(19)]
    terms = digits[::2] + [digit * 2 % 10 + digit // 5 for digit in digits[1::2]]
    return numbers.to_frame().select(pl.sum_horizontal(terms, ignore_nulls=False) % 10 == 0)[:, 0]


def _mapped(values: pl.Series, mapping: dict[str, str]) -> pl.Series:
    return values.replace(mapping) if mapping else values
