"""Keras, imported quietly and kept out of the home folder."""

import os
import sys

from fraud_core.models.scorer import threads

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ["KERAS_HOME"] = os.devnull  # or it writes a settings file under ~/.keras
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(threads()))
os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")

# Keras draws with matplotlib if it can import it, which builds a font cache in the home folder.
_hidden = "matplotlib" not in sys.modules
if _hidden:
    sys.modules["matplotlib"] = None  # type: ignore[assignment]
try:
    import keras
finally:
    if _hidden:
        del sys.modules["matplotlib"]

__all__ = ["keras"]
