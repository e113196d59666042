"""A model in service, saved as a zip of JSON and each library's own format. Nothing is pickled."""

import io
import json
import pkgutil
import zipfile
from dataclasses import dataclass

import numpy as np
import polars as pl

from fraud_core.arrays import Floats
from fraud_core.errors import NoModel
from fraud_core.models.calibration import Calibrator
from fraud_core.models.encoding import Encoder
from fraud_core.models.fitted import Fitted, Member
from fraud_core.models.scaling import Scaler

FORMAT = 1
PROBE_TOLERANCE = 1e-3  # in log-odds; processors round differently
READERS = {
    "ubj": "xgb:Trees",
    "shares.ubj": "xgb:ShareTrees",
    "cbm": "cat:SymmetricTrees",
    "linear.json": "linear:Linear",
    "skops": "classic:Estimator",
    "svm.npz": "kernels:SupportVectors",
    "keras.npz": "networks:Network",
    "keras_svm.npz": "networks:NetworkWithSvm",
}


class UnreadableModel(NoModel):
    def __init__(self, reason: str) -> None:
        super().__init__(
            f"The stored model cannot be used: {reason}. Train a new one with `fraud train`, "
            "or install the library versions that `fraud models show` lists."
        )


@dataclass(frozen=True)
class Bundle:
    fitted: Fitted
    calibrator: Calibrator

    @property
    def columns(self) -> list[str]:
        return self.fitted.columns

    def probability(self, features: pl.DataFrame, loss: Floats) -> Floats:
        return self.calibrator.probability(self.fitted.raw_score(features), loss)

    def attributions(self, features: pl.DataFrame) -> Floats:
        return self.fitted.attributions(features)

    def probe_scores(self) -> Floats:
        """Before and after calibration, so that a change to either shows when it is loaded."""
        raw = self.fitted.raw_score(self.fitted.probes)
        probability = self.calibrator.probability(raw, np.geomspace(1, 10_000, len(raw)))
        return np.append(raw, np.log(probability + 1e-12))

    def to_bytes(self) -> bytes:
        files, members = {}, []
        for place, member in enumerate(self.fitted.members):
            name = f"{place}.{member.scorer.suffix}"
            files[name] = member.scorer.to_bytes()
            members.append(
                {
                    "file": name,
                    "encoder": member.encoder.model_dump(),
                    "scaler": member.scaler and member.scaler.model_dump(),
                    "shift": member.shift,
                }
            )
        manifest = {
            "format": FORMAT,
            "columns": self.columns,
            "members": members,
            "calibrator": self.calibrator.model_dump(),
            "probes": self.fitted.probes.to_dict(as_series=False),
            "probe_scores": self.probe_scores().tolist(),
        }
        files["manifest.json"] = json.dumps(manifest).encode()
        blob = io.BytesIO()
        with zipfile.ZipFile(blob, "w") as archive:
            for name, content in files.items():
                # A bare ZipInfo carries no clock time, so equal models have equal bytes.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 3)
        return blob.getvalue()

    @classmethod
    def from_bytes(cls, blob: bytes) -> "Bundle":
        try:
            with zipfile.ZipFile(io.BytesIO(blob)) as archive:
                return _read(archive)
        except UnreadableModel:
            raise
        except Exception as error:  # each library fails on a foreign file in its own way
            reason = str(error).strip().partition("\n")[0]
            raise UnreadableModel(f"reading it failed ({reason})") from error


def _read(archive: zipfile.ZipFile) -> Bundle:
    manifest = json.loads(archive.read("manifest.json"))
    if manifest["format"] != FORMAT:
        raise UnreadableModel(f"it has format {manifest['format']} and this release reads {FORMAT}")
    members = []
    for saved in manifest["members"]:
        reader = READERS[saved["file"].partition(".")[2]]
        kind = pkgutil.resolve_name(f"{__package__}.learners.{reader}")
        scaler = Scaler(**saved["scaler"]) if saved["scaler"] else None
        scorer = kind.from_bytes(archive.read(saved["file"]))
        members.append(Member(Encoder(**saved["encoder"]), scaler, scorer, saved["shift"]))
    fitted = Fitted(manifest["columns"], tuple(members), pl.DataFrame(manifest["probes"]))
    bundle = Bundle(fitted, Calibrator(**manifest["calibrator"]))
    if not np.allclose(
        bundle.probe_scores(), manifest["probe_scores"], rtol=1e-4, atol=PROBE_TOLERANCE
    ):
        raise UnreadableModel("it no longer gives the scores that it gave when it was saved")
    return bundle
