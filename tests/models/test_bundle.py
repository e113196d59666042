import io
import json
import subprocess
import sys
import zipfile
from fractions import Fraction

import pytest
import skops.io

from fraud_core.models.bundle import Bundle, UnreadableModel
from fraud_core.models.recipe import Recipe
from tests.models.examples import make_bundle, make_examples

TRAIN = make_examples()


def saved(**recipe):
    return make_bundle(Recipe(**recipe), TRAIN, make_examples(seed=1)).to_bytes()


def with_file(blob, name, change):
    source, result = zipfile.ZipFile(io.BytesIO(blob)), io.BytesIO()
    with zipfile.ZipFile(result, "w") as archive:
        for entry in source.namelist():
            content = source.read(entry)
            archive.writestr(entry, change(content) if entry == name else content)
    return result.getvalue()


def with_fields(blob, name, **fields):
    return with_file(blob, name, lambda content: json.dumps(json.loads(content) | fields))


def test_a_model_that_scores_differently_is_refused():
    blob = with_fields(saved(model="logistic"), "0.linear.json", intercept=0.0)
    with pytest.raises(UnreadableModel, match="no longer gives the scores"):
        Bundle.from_bytes(blob)


def test_another_format_is_refused():
    with pytest.raises(UnreadableModel, match="format 99"):
        Bundle.from_bytes(with_fields(saved(model="logistic"), "manifest.json", format=99))


def test_a_damaged_bundle_names_the_remedy():
    with pytest.raises(UnreadableModel, match="fraud train"):
        Bundle.from_bytes(saved(model="logistic")[:500])


def test_a_type_off_the_allow_list_is_not_loaded():
    blob = with_file(
        saved(model="qda"), "0.skops", lambda _: skops.io.dumps(Fraction(1, 2).limit_denominator)
    )
    with pytest.raises(UnreadableModel, match="Untrusted types"):
        Bundle.from_bytes(blob)


def test_equal_models_have_equal_bytes_and_hold_no_real_transaction():
    blob = saved(model="xgboost")
    assert blob == saved(model="xgboost")
    probes = Bundle.from_bytes(blob).fitted.probes
    assert not set(probes.rows()) & set(TRAIN.features.rows())


def test_a_booster_is_scored_without_the_other_libraries():
    script = (
        "import sys; from fraud_core.models.bundle import Bundle;"
        "print(*sys.modules); print('-'); Bundle.from_bytes(sys.stdin.buffer.read());"
        "print(*sys.modules)"
    )
    blob = saved(model="xgboost", resampler="smote", selector="su")
    ran = subprocess.run(
        [sys.executable, "-c", script], input=blob, capture_output=True, check=True
    )
    before, after = (set(part.split()) for part in ran.stdout.decode().split("\n-\n"))
    assert not before & {"xgboost", "sklearn", "scipy"}
    assert "xgboost" in after
    assert not after & {"imblearn", "skops", "keras", "tensorflow", "catboost"}
