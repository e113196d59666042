"""Runs Great Expectations on a frame: in memory, quietly, and keeping none of its values."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl


@dataclass(frozen=True)
class Outcome:
    """The library's own result quotes the offending values, even in its errors."""

    success: bool
    # False if the library raised an error, which it reports like a failure.
    ran: bool
    # Of an expectation that judges each row: how many it judged, and how many failed.
    rows: int | None
    unexpected: int | None


def import_library() -> None:
    importlib.import_module("great_expectations")


def build(type: str, arguments: dict[str, Any]) -> Any:
    """A standard expectation, by the library's name. A ValueError says what is wrong with it."""
    import great_expectations.expectations as standard

    kinds = {getattr(kind, "expectation_type", None): kind for kind in vars(standard).values()}
    if type not in kinds:
        raise ValueError("Great Expectations has no expectation of that type")
    try:
        return kinds[type](**arguments)
    except Exception as error:
        raise ValueError(_explain(error)) from None


def _explain(error: Exception) -> str:
    """The first complaint about each argument. Some errors are pydantic's, and some are not."""
    if not hasattr(error, "errors"):
        return str(error)
    complaints: dict[str, str] = {}
    for problem in error.errors():
        complaints.setdefault(problem["loc"][0], problem["msg"])
    said = (f"{name}: {text}".removeprefix("__root__: ") for name, text in complaints.items())
    return "; ".join(said)


def judges_each_row(expectation: Any) -> bool:
    return hasattr(expectation, "mostly")


def run(expectations: Sequence[Any], rows: pl.DataFrame) -> list[Outcome]:
    if not expectations:
        return []
    import great_expectations as gx
    from great_expectations.data_context.types import base

    # The default configuration makes a temporary folder for its documentation pages.
    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    asset = context.data_sources.add_pandas("intake").add_dataframe_asset("rows")
    frame = rows.to_pandas(date_as_object=True)
    batch = asset.add_batch_definition_whole_dataframe("batch").get_batch({"dataframe": frame})
    # Results come back in another order.
    for place, expectation in enumerate(expectations):
        expectation.meta = {"place": place}
    results = batch.validate(
        gx.ExpectationSuite(name="batch", expectations=list(expectations)),
        result_format={"result_format": "BASIC", "partial_unexpected_count": 0},
    ).results
    outcomes = {
        result.expectation_config.meta["place"]: Outcome(
            bool(result.success),
            ran=result.exception_info.get("raised_exception") is False,
            rows=result.result.get("element_count"),
            unexpected=result.result.get("unexpected_count"),
        )
        for result in results
        if result.expectation_config and result.exception_info
    }
    return [outcomes[place] for place in range(len(expectations))]
