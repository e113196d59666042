"""Runs checks as a Great Expectations suite: in memory, quietly, and quick to start."""

import gc
import importlib
import sys
from collections.abc import Sequence
from functools import cache
from types import ModuleType
from typing import Any

from fraud_core.intake.profiles import Check


class _OnFirstUse(ModuleType):
    """Stands in for a module, and imports it if it is ever really used."""

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        self.withdraw()
        return getattr(importlib.import_module(self.__name__), attribute)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


@cache
def import_library() -> None:
    """Half of the import's time would go on garbage collection, charts and statistical tests.

    This rests on how the library imports them, which tests/intake/test_validation.py holds.
    """
    import scipy

    charts, tests = _OnFirstUse("altair"), _OnFirstUse("scipy.stats")
    sys.modules.setdefault("altair", charts)
    # As an attribute only, so that `import scipy.stats` on any thread still gets the real one.
    vars(scipy).setdefault("stats", tests)
    collecting = gc.isenabled()
    gc.disable()
    try:
        import great_expectations  # noqa: F401
    finally:
        charts.withdraw()
        if vars(scipy)["stats"] is tests:
            del vars(scipy)["stats"]
        if collecting:
            gc.freeze()
            gc.enable()


def run_suite(checks: Sequence[Check]) -> list[bool]:
    import_library()
    import great_expectations as gx
    import pandas as pd
    from great_expectations.data_context.types import base

    # The default configuration makes a temporary folder for its documentation pages.
    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    statistics = pd.DataFrame({check.name: [float(check.observed)] for check in checks})
    asset = context.data_sources.add_pandas("intake").add_dataframe_asset("statistics")
    batch = asset.add_batch_definition_whole_dataframe("batch").get_batch({"dataframe": statistics})
    expectations = [
        gx.expectations.ExpectColumnMaxToBeBetween(
            column=check.name, min_value=check.low, max_value=check.high
        )
        for check in checks
    ]
    outcome = batch.validate(gx.ExpectationSuite(name="batch", expectations=expectations))
    passed = {}
    for result in outcome.results:
        # The library reports its own faults as failed expectations, which would blame the file.
        if "observed_value" not in result.result or not result.expectation_config:
            raise RuntimeError(f"Great Expectations could not run a check: {result.exception_info}")
        passed[result.expectation_config.kwargs["column"]] = bool(result.success)
    return [passed[check.name] for check in checks]
