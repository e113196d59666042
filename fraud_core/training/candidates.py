"""The recipes that a search tries."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

from pydantic import ValidationError

from fraud_core.errors import FraudError
from fraud_core.models.recipe import Recipe
from fraud_core.models.sizing import MANY_FRAUDS, WIDE
from fraud_core.models.zoo import MODELS
from fraud_core.settings.training import Grid, Training

QUICK = [name for name, method in MODELS.items() if method.quick]

SMOTE = {"resampler": "smote", "ratio": 0.1}
DEFAULT_ZOO: list[dict[str, Any]] = [
    {"model": "xgboost"},
    {"model": "catboost"},
    {"model": "logistic"},
    {"model": "extra_trees"},
    {"model": "random_forest"},
    {"model": "xgboost", "cost_sensitive": True},
    *({"model": model, **SMOTE} for model in ("xgboost", "catboost", "logistic", "random_forest")),
]
# With thousands of frauds the rest never win, and each of their fits takes long.
# Where there is time for both, grown trees must clearly beat small ones, which score faster.
SMALL_TREES = {"n_estimators": 250, "learning_rate": 0.06, "max_depth": 6}
ZOO_FOR_MANY_FRAUDS: list[dict[str, Any]] = [
    {"model": "xgboost", "params": SMALL_TREES},
    {"model": "xgboost"},
]


def entrants(
    settings: Training,
    zoo: str = "default",
    model: str | None = None,
    resampler: str | None = None,
    selector: str | None = None,
    frauds: int = 0,
    features: int = 0,
) -> list[Recipe]:
    """The one `model`, or else the listed candidates or the zoo, with the steps asked for."""
    listed = [fields for grid in settings.candidates for fields in _combinations(grid)]
    if model:
        chosen = [{"model": model}]
    elif zoo == "full":
        chosen = [*listed, *DEFAULT_ZOO, *({"model": name} for name in MODELS)]
    elif zoo == "default":
        chosen = listed or _default_zoo(frauds, features)
    else:
        raise FraudError(f'There is no zoo "{zoo}"; choose default or full.')
    steps = {"resampler": resampler, "selector": selector}
    return distinct(_recipe(fields | {k: v for k, v in steps.items() if v}) for fields in chosen)


def _default_zoo(frauds: int, features: int) -> list[dict[str, Any]]:
    if frauds < MANY_FRAUDS:
        return DEFAULT_ZOO
    return ZOO_FOR_MANY_FRAUDS[-1:] if features > WIDE else ZOO_FOR_MANY_FRAUDS


def distinct(recipes: Iterable[Recipe]) -> list[Recipe]:
    return list(dict.fromkeys(recipes))


def scoring_effort(recipe: Recipe) -> int:
    """A rank, not a timing, so that the choice is the same on every machine."""
    if recipe.members:
        return sum(map(scoring_effort, recipe.members))
    return 1 if recipe.model in QUICK else 10


def _combinations(grid: Grid) -> Iterator[dict[str, Any]]:
    def spread(choices: dict[str, Any]) -> list[dict[str, Any]]:
        return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]

    for fields in spread(grid.model_dump(exclude_none=True, exclude={"params"})):
        yield from (fields | {"params": params} for params in spread(grid.params))


def _recipe(fields: dict[str, Any]) -> Recipe:
    # A grid's options for a step that is off would only make copies of one recipe.
    idle = ["ratio"] * (fields.get("resampler", "none") == "none")
    if fields.get("selector", "none") == "none":
        idle += ["selector", "keep", "select_first"]
    try:
        return Recipe(**{name: value for name, value in fields.items() if name not in idle})
    except ValidationError as error:
        problem = error.errors()[0]
        why = ": ".join([*map(str, problem["loc"]), problem["msg"].removeprefix("Value error, ")])
        raise FraudError(f"A candidate cannot be built: {why}.") from None
