"""Keras, imported quietly and kept out of the home folder."""

import os
from tempfile import TemporaryDirectory

from fraud_core.models.predictor import threads

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ["KERAS_HOME"] = os.devnull  # or it writes a settings file under ~/.keras
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(threads()))
os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")

# Keras imports matplotlib, which would build its font cache in the home folder.
_font_cache = TemporaryDirectory()
os.environ.setdefault("MPLCONFIGDIR", _font_cache.name)

import keras  # noqa: E402

__all__ = ["keras"]
