"""Time the published recipe on the ULB time split: SMOTE, then a 3-fold grid of three models.

It takes about half an hour on two cores, so it is run by hand and never in CI.
"""

import time

import pandas as pd
from imblearn.over_sampling import SMOTE
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from benchmarks.datasets import ULB, ULB_HISTORY_ROWS, data_file

GRIDS = {
    "logistic": (LogisticRegression(max_iter=1000), {"C": [1, 10]}),
    "xgboost": (
        XGBClassifier(random_state=42),
        {"learning_rate": [0.05, 0.1], "max_depth": [5, 7], "n_estimators": [100, 200]},
    ),
    "random_forest": (
        RandomForestClassifier(random_state=42, n_jobs=-1),
        {"n_estimators": [100, 200], "max_depth": [10, 20]},
    ),
}


def main() -> None:
    start = time.perf_counter()
    rows = pd.read_csv(data_file(ULB))
    train, test = rows[:ULB_HISTORY_ROWS].drop_duplicates(), rows[ULB_HISTORY_ROWS:]
    scaler = StandardScaler().fit(train.drop(columns="Class"))
    x, y = SMOTE(random_state=42).fit_resample(
        scaler.transform(train.drop(columns="Class")), train["Class"]
    )
    for name, (model, grid) in GRIDS.items():
        search = GridSearchCV(model, grid, cv=3, scoring="average_precision").fit(x, y)
        scores = search.predict_proba(scaler.transform(test.drop(columns="Class")))[:, 1]
        print(
            f"{name}: AUPRC {average_precision_score(test['Class'], scores):.3f}, "
            f"{time.perf_counter() - start:.0f} s so far, {time.process_time():.0f} CPU s",
            flush=True,
        )


if __name__ == "__main__":
    main()
