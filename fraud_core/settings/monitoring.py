"""When the nightly checks call for a person or a retraining."""

import re
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator

from fraud_core.settings.data import Names, stored_name
from fraud_core.settings.review import CENTURY
from fraud_core.settings.section import Section

# Column names that mean a place of business. Any other entity may be a person's account or device.
BUSINESS = re.compile(r"(merchant|terminal|store|shop|atm|acquirer)_?(id|name|number|no)?")


class Monitoring(Section):
    drift_threshold: float = Field(default=0.08, gt=0, le=1)
    volume_factor: float = Field(default=3.0, gt=1)
    calibration_factor: float = Field(default=2.0, gt=1)
    retrain_gap_days: int = Field(default=7, ge=1, le=CENTURY)
    max_model_age_days: int = Field(default=60, ge=1)
    max_label_gap_days: int = Field(default=14, ge=0)
    max_silence_hours: float = Field(default=48, gt=0)
    businesses: Names | None = None
    webhook: SecretStr | None = None

    def is_business(self, entity: str) -> bool:
        """Whether the report and the webhook may name an incident's place in this column."""
        if self.businesses is None:
            return bool(BUSINESS.fullmatch(entity))
        return entity in map(stored_name, self.businesses)

    @field_validator("webhook")
    @classmethod
    def _web_address(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is not None and not is_web_address(secret.get_secret_value()):
            raise ValueError("must be a URL that starts with https:// or http://")
        return secret


def is_web_address(text: str) -> bool:
    try:
        address = urlsplit(text)
    except ValueError:
        return False
    return address.scheme in ("http", "https") and bool(address.hostname)
