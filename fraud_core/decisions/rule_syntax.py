"""A rule's text: its parse tree, the place of a mistake in it, and the values written in it."""

import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, TokenError

from fraud_core.errors import FraudError
from fraud_core.features.aggregate import CARD
from fraud_core.privacy import scrub

MAX_CHARACTERS = 10_000


class Mistake(FraudError):
    """What is wrong with an expression, then its line with a mark under the place."""

    def __init__(self, problem: str, text: str, place: int) -> None:
        if scrub(text) != text:
            text = re.sub(r"\d", "#", text)  # keeps the length, and so the place
        before = text[:place].rpartition("\n")[2]
        line = (before + text[place:].partition("\n")[0]).replace("\t", " ")
        self.problem = scrub(problem)
        super().__init__(f"{self.problem}\n  {line}\n  {' ' * len(before)}^")


def parse(text: str) -> exp.Expr:
    if not text.strip():
        raise FraudError("The expression is empty. Write one such as: amount > 200")
    if len(text) > MAX_CHARACTERS:
        raise FraudError(
            f"An expression has at most {MAX_CHARACTERS:,} characters. Put its values in a list."
        )
    if curly := re.search("[\u2018\u2019\u201c\u201d]", re.sub("'[^']*'", _blank, text)):
        raise Mistake("Write text in straight single quotes: 'like this'.", text, curly.start())
    if unprintable := re.search("[\0\ud800-\udfff]", text):
        raise FraudError(f"Character {unprintable.start() + 1} of the expression is not text.")
    try:
        tree, *others = Dialect().parse_into(exp.Condition, text)
    except TokenError:
        place = max(map(text.rfind, ("'", '"', "/*")))
        raise Mistake("A quote or a comment is not closed.", text, place) from None
    except ParseError as error:
        raise _unexpected(error, text) from None
    except RecursionError:
        raise FraudError("The expression is nested too deeply.") from None
    if others or tree is None:
        raise Mistake("A rule is one condition.", text, max(text.find(";"), 0))
    return tree


def place_of(node: exp.Expr) -> int:
    """Where a node begins, as nearly as the parser has noted it."""
    starts = [each.meta["start"] for each in node.walk() if "start" in each.meta]
    return min(starts) if starts else place_of(node.parent) if node.parent else 0


def name_of(column: exp.Column | exp.Dot) -> str:
    """`card_id.count_1d` is one name."""
    return ".".join(part.name for part in column.parts)


def did_you_mean(name: str, names: Iterable[str], prefix: str = "") -> str:
    """A sentence with the likeliest names, after a space; or nothing."""
    names = list(names)
    likely = get_close_matches(name, names, n=1, cutoff=0.75)
    likely = (
        likely or [each for each in names if name in each][:3] or get_close_matches(name, names)
    )
    return f" Did you mean {' or '.join(prefix + each for each in likely)}?" if likely else ""


def replace_values(text: str, replacement: Callable[[str, bool], str]) -> str:
    """`replacement` is given each value as written, and whether it is compared with the card."""
    literals = (each for each in parse(text).find_all(exp.Literal) if "start" in each.meta)
    for literal in sorted(literals, key=place_of, reverse=True):
        comparison = literal.find_ancestor(exp.Predicate)
        new = replacement(literal.name, comparison is not None and is_about_card(comparison))
        if new != literal.name:
            start, end = literal.meta["start"], literal.meta["end"] + 1
            text = text[:start] + exp.Literal.string(new).sql() + text[end:]
    return text


def is_about_card(node: exp.Expr) -> bool:
    return any(name_of(column).casefold() == CARD for column in node.find_all(exp.Column))


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _unexpected(error: ParseError, text: str) -> Mistake:
    found = error.errors[0]
    word = found["highlight"] or ""
    lines_before = text.split("\n")[: (found["line"] or 1) - 1]
    end = sum(len(line) + 1 for line in lines_before) + (found["col"] or 0)
    if "Expecting )" in found["description"]:
        problem = "A closing bracket is missing."
    elif "Required keyword" in found["description"]:
        problem = "Something is missing here."
    else:
        problem = "This was not expected here."
    return Mistake(problem, text, min(max(end - len(word), 0), len(text)))
