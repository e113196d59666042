"""Card numbers become keyed tokens before anything is stored or shown.

Text is normalised before it is searched: a digit of any script is a digit, and whatever is
neither a digit nor a Latin letter is a gap. docs/card-numbers.md gives the rules.
"""

import hmac
import re
import sys
import traceback
from binascii import hexlify
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial

import polars as pl

from fraud_core.errors import FraudError

HIDDEN = "[card number]"
MIN_DIGITS, MAX_DIGITS = 12, 19
# Nearly all cards have one of these lengths. Where a number's ends are not marked, the search for
# rarer lengths would find mostly chance.
USUAL_LENGTHS = (16, 15)
TOKEN = r"tok_[a-s]{20}_[0-9]{4}"

_GAP = "[^0-9A-Za-z]"
_LONG_NUMBER = rf"[0-9](?:{_GAP}*[0-9]){{{MIN_DIGITS - 1}}}"
# The issuers' ranges and lengths. A Maestro 0604 may have lost its zero.
_ISSUED = (
    r"4[0-9]{12}(?:[0-9]{3}){0,2}|(?:5[1-5]|2[2-7]|8[12])[0-9]{14}|3[47][0-9]{13}"
    r"|3[05689][0-9]{12,17}|(?:1800|2131)[0-9]{11}|(?:5[06-9]|6[0-9])[0-9]{10,17}|0?604[0-9]{8}"
)
# As on a card (4-4-4-4 or 4-6-5) or in thousands, with any gap of up to three characters.
_AS_PRINTED = r"[0-9]{4}(?:(?:_[0-9]{4}){2}_(?:[0-9]{4}_[0-9]{3}|[0-9]{1,4})|_[0-9]{6}_[0-9]{4,5})"
_AS_PRINTED = _AS_PRINTED.replace("_", f"{_GAP}{{1,3}}")
_IN_THOUSANDS = rf"(?:[0-9]{{1,3}}{_GAP})?[0-9]{{3}}(?:{_GAP}[0-9]{{3}}){{4,5}}"

# Spaces and hyphens bind tighter than other gaps, and allow looser grouping. Stored tokens depend
# on this: in "4111 1111 1111 1111,003" the card has 16 digits, though all 19 may pass for one.
_TIGHT = " \u00a0\u202f-"
_TIGHT_GROUPS = rf"[0-9]+|[0-9]{{4}}(?:[./_{_TIGHT}][0-9]{{4,}}){{1,3}}[./_{_TIGHT}][0-9]+"
_TIGHT_THOUSANDS = r"[0-9]{1,3}(?:[,.' ][0-9]{3}){3,6}"
_MAX_GROUPS = 7
# A quick search that every value with a card number meets, and few others.
_SUSPECT = (
    rf"(?:^|[^0-9])(?:{_ISSUED})(?:$|[^0-9])|{_AS_PRINTED}|{_IN_THOUSANDS}"
    rf"|[0-9]{{4}}(?:[./_{_TIGHT}][0-9]{{4,6}}){{2}}|{_TIGHT_THOUSANDS}"
)
# In the card column, such a value is a card whatever its issuer and check digit.
_WHOLE_CARD = rf"(?:[0-9][.,'{_TIGHT}]*){{11,18}}[0-9]|604[0-9]{{8}}"
# One hash or UUID in a few hundred holds a card number by chance.
_HASH = (
    r"(?i)^(?:[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$"
)
# Files are often named for a moment, such as 20260314130500. No issuer's numbers start so.
_TIMESTAMP = (
    r"20[0-9]{2}(?:0[1-9]|1[0-2])[0-3][0-9][0-2][0-9][0-5][0-9](?:[0-5][0-9](?:[0-9]{3})?)?"
)
# How a traceback writes a tab or a thin space.
_ESCAPE_BETWEEN_DIGITS = r"(?<=\d)\\(?:[tnr]|x[0-9a-f]{2}|u[0-9a-f]{4})(?=\d)"
_LUHN_DOUBLED = (0, 2, 4, 6, 8, 1, 3, 5, 7, 9)
_HEX_AS_LETTERS = bytes.maketrans(b"0123456789abcdef", b"ghjkmnpqrsabcdef")


def card_token(value: str, key: bytes) -> str:
    """What the card column stores for this value. An id that is no card number stays as it is."""
    return tokenise_cards(pl.Series([value.strip()]), key).item()


def tokenise_cards(values: pl.Series, key: bytes) -> pl.Series:
    distinct = _long(values).unique()
    digits = _whole_cards(distinct)
    whole = pl.DataFrame({"value": distinct, "digits": digits}).drop_nulls().iter_rows()
    tokens = {value: _token(number, key) for value, number in whole}
    return _mapped(values, tokens | _stray_tokens(distinct.filter(digits.is_null()), key))


def card_numbers(values: pl.Series) -> pl.Series:
    """The number in each value of the card column, without leading zeros; null if it has none."""
    numbers = _whole_cards(values)
    others = _suspects(values.filter(numbers.is_null()))
    if within := {value: digits for value in others for *_, digits in _find_numbers(value)}:
        numbers = numbers.fill_null(values.replace_strict(within, default=None))
    numbers = numbers.str.strip_chars_start("0")
    return _only(numbers, numbers.str.len_bytes() >= MIN_DIGITS - 1)


def tokenise_strays(values: pl.Series, key: bytes) -> pl.Series:
    """Any other text column. Tokens keep distinct ids distinct, and alike in every file."""
    return _mapped(values, _stray_tokens(values, key))


def seal(value: str, key: bytes) -> str:
    """One token for a whole value. Making it takes no knowledge of where its card number is."""
    return _token(value, key, last_four=re.sub("[^0-9]", "", _ascii_digits(value))[-4:])


def holds_card_number(values: pl.Series) -> pl.Series:
    found = [value for value in _suspects(values) if _find_numbers(value)]
    return values.is_in(found).fill_null(False)


def holds_padded_card_number(values: pl.Series) -> pl.Series:
    """Whether each value has a card number behind leading zeros."""
    padded = _with_ascii_digits(values)
    padded = _only(padded, padded.str.contains(rf"(?:^|[^0-9])0+(?:{_ISSUED})(?:$|[^0-9])"))
    padded = _only(padded, ~padded.str.contains(_HASH))
    return holds_card_number(padded.str.replace_all("(^|[^0-9])0+([0-9]{12})", "$1$2"))


def holds_long_number(values: pl.Series) -> pl.Series:
    """Whether each value has enough digits for a card number, with only gaps between them."""
    return _with_ascii_digits(values).str.contains(_LONG_NUMBER).fill_null(False)


def could_hide_card_number(value: str) -> bool:
    """Whether any stretch of its digits passes for a card. Most long ids have one by chance."""
    digits = re.sub("[^0-9]", "", _ascii_digits(value))
    return any(
        is_card_number(digits[start : start + length])
        for length in range(MIN_DIGITS, MAX_DIGITS + 1)
        for start in range(len(digits) - length + 1)
    )


def digits_of(values: pl.Series) -> pl.Series:
    values = _with_ascii_digits(values)
    return values.str.replace_all("[^0-9]+", "") if values.str.contains("[^0-9]").any() else values


def is_card_number(digits: str) -> bool:
    """Whether the issuer's range, the length and the check digit all fit."""
    if not re.fullmatch(_ISSUED, digits):
        return False
    check = sum(map(int, digits[-1::-2])) + sum(_LUHN_DOUBLED[int(d)] for d in digits[-2::-2])
    return check % 10 == 0


def scrub(text: str) -> str:
    """Hide whatever could be a card number, whether or not its check digit fits."""
    text = re.sub(_ESCAPE_BETWEEN_DIGITS, " ", text)
    long = rf"[0-9]{{12,}}|[0-9]{{4}}(?:[{_TIGHT}][0-9]{{4,}}){{2,}}"
    printed = rf"[0-9]{{4}}({_GAP}{{1,3}})[0-9]{{4}}(?:\1[0-9]{{4,}}){{2,}}"
    for pattern in (printed, long):
        for run in reversed(list(re.finditer(pattern, _ascii_digits(text)))):
            if not re.fullmatch(_TIMESTAMP, run[0]):
                text = text[: run.start()] + HIDDEN + text[run.end() :]
    return _replace_numbers(text, lambda digits: HIDDEN)


def describe(error: BaseException) -> str:
    """Its message or, if nobody foresaw it, its traceback. Either may quote a card number."""
    foreseen = isinstance(error, FraudError | OSError)
    return scrub(str(error) if foreseen else "".join(traceback.format_exception(error)))


def _token(text: str, key: bytes, last_four: str = "") -> str:
    keyed = _keyed_hash(key).copy()
    keyed.update(text.encode())
    # Letters only, so that no token looks like a card number itself.
    letters = hexlify(keyed.digest()[:10]).translate(_HEX_AS_LETTERS).decode()
    return f"tok_{letters}_{last_four or text[-4:]}"


@lru_cache(1)
def _keyed_hash(key: bytes) -> hmac.HMAC:
    """Copying this is quicker than keying a new hash for each card."""
    return hmac.new(key, digestmod="sha256")


def _whole_cards(values: pl.Series) -> pl.Series:
    """The digits of each value of the card column that is a card and no more; else null."""
    values = _with_ascii_digits(values)
    is_whole = values.str.contains(f"^(?:{_WHOLE_CARD})$")
    digits = digits_of(_only(values, is_whole))
    others = _only(values, ~is_whole & values.str.contains(f"^(?:{_AS_PRINTED}|0[0-9]{{19,}})$"))
    if not others.count():
        return digits
    numbers = digits_of(others).str.strip_chars_start("0")
    # Three groups of four are as often a customer's number.
    printed = others.str.contains(_GAP) & (numbers.str.len_bytes() > MIN_DIGITS)
    fits = (printed | holds_card_number(numbers)) & ~holds_card_number(others)
    return digits.fill_null(_only(numbers, fits))


def _stray_tokens(values: pl.Series, key: bytes) -> dict[str, str]:
    token = partial(_token, key=key)
    return {value: _replace_numbers(value, token) for value in _suspects(values)}


def _replace_numbers(text: str, replacement: Callable[[str], str]) -> str:
    for start, end, digits in sorted(_find_numbers(text), reverse=True):
        text = text[:start] + replacement(digits) + text[end:]
    return text


def _find_numbers(text: str) -> list[tuple[int, int, str]]:
    """The start, end and digits of each card number. Other groups of digits may stand beside it."""
    if re.match(_HASH, text):
        return []
    text, found = _ascii_digits(text), []
    for search in _SEARCHES:
        for start, end in search(text):
            written = text[start:end]
            digits = written if written.isdigit() else re.sub("[^0-9]", "", written)
            if "x" not in written and is_card_number(digits):
                found.append((start, end, digits))
                if len(written) == len(text):
                    return found
                # Blanked out, so that no later stretch overlaps it.
                text = text[:start] + "x" * len(written) + text[end:]
    return found


def _groups_like(layout: re.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
    """Each stretch of whole groups of digits in this layout: the earliest, then longest, first."""
    groups = [group.span() for group in re.finditer("[0-9]+", text)]
    for first, (start, _) in enumerate(groups):
        for _, end in reversed(groups[first : first + _MAX_GROUPS]):
            if layout.fullmatch(text, start, end):
                yield start, end


_SEARCHES: list[Callable[[str], Iterator[tuple[int, int]]]] = [
    partial(_groups_like, re.compile(_TIGHT_GROUPS)),
    lambda text: (number.span() for number in re.finditer(_TIGHT_THOUSANDS, text)),
    partial(_groups_like, re.compile(f"{_AS_PRINTED}|{_IN_THOUSANDS}")),
]


def _only(values: pl.Series, where: pl.Series) -> pl.Series:
    return pl.select(pl.when(where).then(values)).to_series()


def _long(values: pl.Series) -> pl.Series:
    return values.filter(values.str.len_bytes() >= MIN_DIGITS - 1)


def _suspects(values: pl.Series) -> pl.Series:
    """The few distinct values that are worth a closer look."""
    values = _long(values)
    values = values.filter(_with_ascii_digits(values).str.contains(_SUSPECT))
    values = values.filter(~values.str.contains(_HASH)).unique()
    if values.is_empty():
        return values
    return values.filter(_check_digit_fits(values.cast(pl.UInt64, strict=False)).fill_null(True))


def _check_digit_fits(numbers: pl.Series) -> pl.Series:
    digits = [pl.first() // pl.lit(10**place, pl.UInt64) % 10 for place in range(MAX_DIGITS)]
    terms = digits[::2] + [digit * 2 % 10 + digit // 5 for digit in digits[1::2]]
    return numbers.to_frame().select(pl.sum_horizontal(terms, ignore_nulls=False) % 10 == 0)[:, 0]


def _mapped(values: pl.Series, mapping: dict[str, str]) -> pl.Series:
    return values.replace(mapping) if mapping else values


def _ascii_digits(text: str) -> str:
    """Of the same length, so that a place in it is a place in `text`."""
    return text if text.isascii() else re.sub(r"\d", lambda digit: str(int(digit[0])), text)


def _with_ascii_digits(values: pl.Series) -> pl.Series:
    is_ascii = values.str.len_bytes().sum() == values.str.len_chars().sum()
    if not is_ascii and values.str.contains(r"[\d--0-9]").any():
        return values.str.replace_many(_other_digits())
    return values


@cache
def _other_digits() -> dict[str, str]:
    characters = map(chr, range(128, sys.maxunicode + 1))
    return {digit: str(int(digit)) for digit in filter(str.isdecimal, characters)}
