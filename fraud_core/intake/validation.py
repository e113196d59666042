"""Whether a batch as a whole can be trusted, judged by Great Expectations.

Bad rows are already set aside, so the suite runs on the batch's statistics. Its cost is then the
same for any file, and no result can hold a value from one.
"""

import os
from dataclasses import dataclass
from typing import Any

from fraud_core.intake.checks import Check, checks, profile
from fraud_core.intake.reading import Reading
from fraud_core.settings import Settings


@dataclass(frozen=True)
class Validation:
    failures: list[str]
    result: dict[str, Any]
    profile: dict[str, Any]


def preload() -> None:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations  # noqa: F401


def validate(reading: Reading, settings: Settings, recent: list[dict[str, Any]]) -> Validation:
    batch = profile(reading, settings)
    suite = checks(reading, batch, settings, recent)
    passed = _run(suite)
    result = {
        "success": all(passed),
        "expectations": [
            {"name": c.name, "observed": c.observed, "min": c.low, "max": c.high, "success": ok}
            for c, ok in zip(suite, passed, strict=True)
        ],
    }
    failures = [check.failure for check, ok in zip(suite, passed, strict=True) if not ok]
    return Validation(failures, result, batch)


def _run(suite: list[Check]) -> list[bool]:
    preload()
    import great_expectations as gx
    import pandas as pd
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    statistics = pd.DataFrame({check.name: [float(check.observed)] for check in suite})
    asset = context.data_sources.add_pandas("intake").add_dataframe_asset("statistics")
    batch = asset.add_batch_definition_whole_dataframe("batch").get_batch({"dataframe": statistics})
    expectations = [
        gx.expectations.ExpectColumnMaxToBeBetween(column=c.name, min_value=c.low, max_value=c.high)
        for c in suite
    ]
    outcome = batch.validate(gx.ExpectationSuite(name="batch", expectations=expectations))
    passed = {r.expectation_config.kwargs["column"]: bool(r.success) for r in outcome.results}
    return [passed[check.name] for check in suite]
