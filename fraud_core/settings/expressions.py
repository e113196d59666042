"""The SQL expressions that define a column from a file's other columns. Polars parses them."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

# Every input is text, but `number(Debit)` is the input AS_NUMBER + "Debit".
AS_NUMBER = "\x01number "
_NAME = r'"(?:[^"]|"")*"'
_NUMBER_CALL = rf"(?i)'(?:[^']|'')*'|{_NAME}|\bnumber\(\s*({_NAME}|\w+)\s*\)"


def parse(sql: str) -> "pl.Expr":
    """Raises ValueError unless the expression makes one value from each row alone."""
    import polars as pl

    def as_input(match: re.Match[str]) -> str:
        name = match[1] and match[1].removeprefix('"').removesuffix('"')
        return f'"{AS_NUMBER}{name}"' if name else match[0]

    try:
        # In brackets, a stray last word is an error and not an alias.
        expression = pl.sql_expr(f"({re.sub(_NUMBER_CALL, as_input, sql)}\n)")
        names = expression.meta.root_names()
        inputs = {name: pl.Float64 if name.startswith(AS_NUMBER) else pl.String for name in names}
        pl.DataFrame(schema=inputs).with_columns(expression)
        is_by_row = expression.meta.is_row_separable(schema=inputs) or expression.meta.is_literal()
    except (pl.exceptions.PolarsError, OSError) as error:
        problem = str(error).splitlines()[0].replace(AS_NUMBER, "")
        raise ValueError(f"{problem}. A column is text, unless written as number(NAME)") from None
    # A sum or a window would let a row see later ones, and depend on how the files are cut.
    if not is_by_row:
        raise ValueError("an expression may use only the row's own columns")
    return expression


def columns_used(sql: str) -> list[str]:
    names = parse(sql).meta.root_names()
    return list(dict.fromkeys(name.removeprefix(AS_NUMBER) for name in names))
