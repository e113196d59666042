"""Card numbers with a right check digit, and ways to write them."""

from random import Random


def cards(count):
    random = Random(1)
    return [_with_check_digit(f"4{random.randrange(10**14):014}") for _ in range(count)]


def _with_check_digit(body):
    weighted = (int(digit) * (2 - place % 2) for place, digit in enumerate(reversed(body)))
    return f"{body}{-sum(sum(divmod(term, 10)) for term in weighted) % 10}"


def in_script(text, zero=0xFF10):
    """In the digits that start at this code point. The default is full-width."""
    return text.translate({ord("0") + digit: zero + digit for digit in range(10)})
