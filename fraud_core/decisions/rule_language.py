"""What a rule may say, and what it means.

sqlglot parses the text. Each kind of node that is listed here becomes a Polars expression over one
row, and any other is refused. So a rule can reach no other row, no table and no file.
As in SQL, a comparison with a missing value is neither true nor false.
"""

import operator
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

import polars as pl
from sqlglot import exp

from fraud_core.decisions import rule_syntax
from fraud_core.decisions.rule_syntax import Mistake, did_you_mean, name_of, place_of
from fraud_core.decisions.rules import Kind

NUMBER: Kind = "a number"
TEXT: Kind = "text"
FLAG: Kind = "true or false"
DAY: Kind = "a day"
TIME: Kind = "a time"
MAX_DEPTH = 50
MAX_LENGTH_OF_A_TEXT = 10_000

_COMPARISONS: dict[type[exp.Expr], Callable[[pl.Expr, pl.Expr], pl.Expr]] = {
    exp.EQ: operator.eq,
    exp.NEQ: operator.ne,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
    exp.NullSafeEQ: pl.Expr.eq_missing,
    exp.NullSafeNEQ: pl.Expr.ne_missing,
}
# What each operator or function takes, what it gives, and how.
_FUNCTIONS: dict[type[exp.Expr], tuple[tuple[Kind, ...], Kind, Callable[..., pl.Expr]]] = {
    exp.Not: ((FLAG,), FLAG, operator.inv),
    exp.Neg: ((NUMBER,), NUMBER, operator.neg),
    exp.Add: ((NUMBER, NUMBER), NUMBER, operator.add),
    exp.Sub: ((NUMBER, NUMBER), NUMBER, operator.sub),
    exp.Mul: ((NUMBER, NUMBER), NUMBER, operator.mul),
    exp.Div: ((NUMBER, NUMBER), NUMBER, lambda a, b: a / b.replace(0, None)),
    exp.Mod: ((NUMBER, NUMBER), NUMBER, lambda a, b: a % b.replace(0, None)),
    exp.Abs: ((NUMBER,), NUMBER, pl.Expr.abs),
    exp.Floor: ((NUMBER,), NUMBER, pl.Expr.floor),
    exp.Lower: ((TEXT,), TEXT, lambda text: text.str.to_lowercase()),
    exp.Upper: ((TEXT,), TEXT, lambda text: text.str.to_uppercase()),
    exp.Length: ((TEXT,), NUMBER, lambda text: text.str.len_chars().cast(pl.Float64)),
    exp.Left: ((TEXT, NUMBER), TEXT, lambda text, n: text.str.head(_as_length(n))),
    exp.Right: ((TEXT, NUMBER), TEXT, lambda text, n: text.str.tail(_as_length(n))),
    exp.DPipe: ((TEXT, TEXT), TEXT, operator.add),
    exp.DayOfWeekIso: ((DAY,), NUMBER, lambda day: day.dt.weekday().cast(pl.Float64)),
}
_FUNCTION_NAMES = (
    "abs",
    "coalesce",
    "floor",
    "isodow",
    "left",
    "length",
    "lower",
    "right",
    "upper",
)
# How a written value is read, by what it is compared with. So `mcc = 0742` keeps its zero.
_READERS: dict[Kind, Callable[[str], Any]] = {
    NUMBER: float,
    TEXT: str,
    DAY: date.fromisoformat,
    TIME: lambda written: _local_time(written),
}
_EXAMPLES = {NUMBER: "200", FLAG: "true", DAY: "'2025-03-14'", TIME: "'2025-03-14 18:30'"}


@dataclass(frozen=True)
class Membership:
    """`value IN @list_name`. The condition reads the answer from the column `column`."""

    column: str
    value: pl.Expr
    list_name: str
    is_about_card: bool


@dataclass
class Condition:
    test: pl.Expr = field(default_factory=lambda: pl.lit(False))
    names: list[str] = field(default_factory=list)
    memberships: list[Membership] = field(default_factory=list)

    def holds(self, rows: pl.DataFrame, lists: Callable[[str], pl.Series]) -> pl.Series:
        rows = rows.select(self.names)
        for each in self.memberships:
            is_listed = each.value.is_in(lists(each.list_name).implode())
            rows = rows.with_columns(is_listed.alias(each.column))
        return rows.with_columns(self.test.fill_null(False).alias(".holds"))[".holds"]


def read_condition(
    text: str, kinds: Mapping[str, Kind], lists: Collection[str] | None
) -> Condition:
    """`kinds` has the names that it may use. Raises `Mistake`."""
    reader = _Reader(text, kinds, lists)
    reader.condition.test = reader.read_as(FLAG, rule_syntax.parse(text))
    if not reader.condition.names:
        raise Mistake("This names no column, so it treats all transactions alike.", text, 0)
    return reader.condition


class _Reader:
    def __init__(self, text: str, kinds: Mapping[str, Kind], lists: Collection[str] | None) -> None:
        self.text, self.kinds, self.lists = text, kinds, lists
        self.condition, self._depth = Condition(), 0

    def read_as(self, kind: Kind, node: exp.Expr) -> pl.Expr:
        if isinstance(node, exp.Literal) and kind in _READERS:
            return pl.lit(self._written(kind, node))
        found, value = self._read(node)
        if found != kind:
            raise self._mistake(node, f"This is {found}, where {kind} is needed.")
        return value

    def _read(self, node: exp.Expr) -> tuple[Kind, pl.Expr]:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self._mistake(node, "The expression is nested too deeply.")
        kind, value = self._read_node(node)
        self._depth -= 1
        return kind, ~value if node.args.get("negate") else value

    def _read_node(self, node: exp.Expr) -> tuple[Kind, pl.Expr]:
        operands = list(node.iter_expressions())
        match node:
            case exp.Paren():
                return self._read(node.this)
            case exp.Column() | exp.Dot():
                return self._name(node)
            case exp.Literal():
                kind = TEXT if node.is_string else NUMBER
                return kind, self.read_as(kind, node)
            case exp.Boolean():
                return FLAG, pl.lit(node.this)
            case exp.Null():
                raise self._mistake(node, "Nothing equals NULL. Write IS NULL or IS NOT NULL.")
            case exp.And() | exp.Or():
                joined = pl.all_horizontal if isinstance(node, exp.And) else pl.any_horizontal
                return FLAG, joined(self.read_as(FLAG, each) for each in node.flatten(unnest=False))
            case exp.Is(expression=exp.Null()):
                return FLAG, self._read(node.this)[1].is_null()
            case exp.Is(expression=exp.Boolean(this=truth)):
                return FLAG, self.read_as(FLAG, node.this).eq_missing(truth)
            case exp.Between() if not node.args.get("symmetric"):
                _, (value, low, high) = self._alike(
                    [node.this, node.args["low"], node.args["high"]]
                )
                return FLAG, value.is_between(low, high)
            case exp.In():
                return FLAG, self._among(node)
            case exp.Like() | exp.ILike():
                return FLAG, self._like(node)
            case exp.Coalesce():
                kind, values = self._alike(operands)
                return kind, pl.coalesce(values)
        if compare := _COMPARISONS.get(type(node)):
            return FLAG, compare(*self._alike([node.this, node.expression])[1])
        if type(node) not in _FUNCTIONS:
            raise self._refusal(node)
        takes, gives, compute = _FUNCTIONS[type(node)]
        if len(operands) != len(takes):
            raise self._mistake(node, f"This takes {' and '.join(takes)}, and nothing else.")
        return gives, compute(*map(self.read_as, takes, operands))

    def _name(self, node: exp.Column | exp.Dot) -> tuple[Kind, pl.Expr]:
        written = name_of(node)
        if (name := written.casefold()) not in self.kinds:
            is_value = node.arg_key in ("expression", "expressions")
            advice = did_you_mean(name, self.kinds) + " Text goes in single quotes." * is_value
            raise self._mistake(node, f"There is no column or feature {written}.{advice}")
        if name not in self.condition.names:
            self.condition.names.append(name)
        return self.kinds[name], pl.col(name)

    def _alike(self, nodes: list[exp.Expr]) -> tuple[Kind, list[pl.Expr]]:
        """Operands of one kind: that of the first which is not a written value."""
        leading = min(nodes, key=lambda node: isinstance(node, exp.Literal))
        kind, value = self._read(leading)
        return kind, [value if node is leading else self.read_as(kind, node) for node in nodes]

    def _written(self, kind: Kind, node: exp.Expr) -> Any:
        is_negative = kind == NUMBER and isinstance(node, exp.Neg)
        literal = node.this if is_negative else node
        if not isinstance(literal, exp.Literal):
            example = _EXAMPLES.get(kind, "'text', in single quotes")
            raise self._mistake(node, f"A written value is needed here, such as {example}.")
        try:
            return _READERS[kind]("-" * is_negative + literal.name)
        except (KeyError, ValueError):
            problem = f"This is compared with {kind}, such as {_EXAMPLES[kind]}."
            raise self._mistake(node, problem) from None

    def _among(self, node: exp.In) -> pl.Expr:
        _, *members = node.iter_expressions()
        match members:
            case [exp.Parameter(name=written)]:
                return self._in_list(node, written)
            case []:
                raise self._mistake(node, "IN needs values in brackets, or a list such as @breach.")
            case [member] if member.arg_key == "field":
                raise self._mistake(member, "A list's name starts with @, as in @breach.")
            case [member] if member.arg_key != "expressions":
                raise self._refusal(member)
        kind, value = self._read(node.this)
        return value.is_in([self._written(kind, member) for member in members])

    def _in_list(self, node: exp.In, written: str) -> pl.Expr:
        name = written.casefold()
        if self.lists is not None and name not in self.lists:
            advice = did_you_mean(name, self.lists, "@") or " Make it with `fraud lists add`."
            place = max(self.text.find(f"@{written}"), 0)
            raise Mistake(f"There is no list @{written}.{advice}", self.text, place)
        value, found = self.read_as(TEXT, node.this), self.condition.memberships
        found.append(Membership(f".in{len(found)}", value, name, rule_syntax.is_about_card(node)))
        return pl.col(found[-1].column)

    def _like(self, node: exp.Like | exp.ILike) -> pl.Expr:
        """% is any text and _ any character, unless a backslash comes before it."""
        pieces = re.findall(r"\\.|.", self._written(TEXT, node.expression), re.DOTALL)
        wildcards = {"%": ".*", "_": "."}
        pattern = "".join(wildcards.get(p) or pl.escape_regex(p[-1]) for p in pieces)
        flags = "is" if isinstance(node, exp.ILike) else "s"
        return self.read_as(TEXT, node.this).str.contains(f"(?{flags})^{pattern}$")

    def _refusal(self, node: exp.Expr) -> Mistake:
        if isinstance(node, exp.Query | exp.AggFunc | exp.Window | exp.SubqueryPredicate):
            problem = (
                "A rule sees one transaction at a time. For counts and sums over others, use a "
                "feature: `fraud rules names` lists them."
            )
        elif isinstance(node, exp.Parameter):
            problem = "A list can only follow IN, as in card_id IN @breach."
        elif isinstance(node, exp.Anonymous):
            advice = did_you_mean(node.name.casefold(), _FUNCTION_NAMES)
            problem = f"There is no function {node.name}.{advice}"
        else:
            problem = f"A rule can't use this. Its functions are {', '.join(_FUNCTION_NAMES)}."
        return self._mistake(node, problem)

    def _mistake(self, node: exp.Expr, problem: str) -> Mistake:
        return Mistake(problem, self.text, place_of(node))


def _as_length(number: pl.Expr) -> pl.Expr:
    return number.clip(0, MAX_LENGTH_OF_A_TEXT).cast(pl.Int64, strict=False)


def _local_time(written: str) -> datetime:
    if (time := datetime.fromisoformat(written)).tzinfo:
        raise ValueError("times are those of the workspace's time zone")
    return time
