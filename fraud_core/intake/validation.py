"""Whether a batch as a whole can be trusted, judged by Great Expectations.

Bad rows are already set aside, so the suite runs on the batch's statistics. Its cost is then the
same for any file, and no result can hold a value from one.
"""

from dataclasses import dataclass
from typing import Any

from fraud_core.intake.expectations import import_library, run_suite
from fraud_core.intake.profiles import checks, profile
from fraud_core.intake.reading import Reading
from fraud_core.settings import Settings


@dataclass(frozen=True)
class Validation:
    failures: list[str]
    result: dict[str, Any]
    profile: dict[str, Any]


def preload() -> None:
    """Get the slow import over with, as on a thread beside other work."""
    import_library()


def validate(reading: Reading, settings: Settings, recent: list[dict[str, Any]]) -> Validation:
    batch = profile(reading, settings)
    suite = checks(reading, batch, settings, recent)
    passed = run_suite(suite)
    result = {
        "success": all(passed),
        "expectations": [
            {"name": c.name, "observed": c.observed, "min": c.low, "max": c.high, "success": ok}
            for c, ok in zip(suite, passed, strict=True)
        ],
    }
    failures = [check.failure for check, ok in zip(suite, passed, strict=True) if not ok]
    return Validation(failures, result, batch)
