"""A batch card-fraud monitor."""

import os

# Idle OpenMP threads spin by default. When a night and a retraining share the cores, the spinning
# starves the threads that have work, and boosting runs tens of times slower.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")
