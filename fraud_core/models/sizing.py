"""Boosted trees grow with the evidence: many frauds can support more trees, and larger ones.

The budget counts work and not seconds, so that every machine makes the same model.
"""

from typing import Any

MANY_FRAUDS = 2_000  # with fewer, the zoo's defaults stand
FRAUDS_A_LEAF = 100
MOST_LEAVES = 128
WORK = 8e9  # rows x columns x trees: about half a minute of one core
WIDE = 128  # columns, above which fits are slow
WIDEST = 256  # columns that a model learns from


def grown(model: str, frauds: int, shape: tuple[int, ...], asked: dict[str, Any]) -> dict[str, Any]:
    """The defaults that change for so many real frauds. `asked` are the recipe's own parameters."""
    if frauds < MANY_FRAUDS:
        return {}
    rows, columns = shape
    more = max(1.0, min((frauds / 1000) ** (1 / 3), WORK / (rows * columns) / 250))
    # Coarse bins halve the time, but can't place a cut far out in a column's tail.
    bins = {"xgboost": "max_bin", "catboost": "border_count"}
    coarse = {bins[model]: 64} if model in bins and columns > WIDE else {}
    trees = round(250 * more)
    if model == "xgboost":
        leaves = {"max_depth": 0, "max_leaves": min(MOST_LEAVES, 24 + frauds // FRAUDS_A_LEAF)}
        rate = 0.06 / more**0.5
        size = {} if "max_depth" in asked else leaves
        return {"n_estimators": trees, "learning_rate": rate} | size | coarse
    if model == "catboost":
        return {"iterations": trees, "depth": 7} | coarse
    return {}
