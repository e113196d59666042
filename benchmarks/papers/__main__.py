"""Rerun the papers' tables and print them as Markdown. docs/papers.md says what is capped.

Each finished cell is cached, so an interrupted run resumes. After changing a model, delete the
cache.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.papers import bmr, cnn_svm, fusion, mlp, spiral, tuning
from benchmarks.papers.study import Cell, Results

STUDIES = {
    module.__name__.rpartition(".")[2]: module
    for module in (tuning, mlp, spiral, bmr, fusion, cnn_svm)
}


def run(cell: Cell, path: Path) -> None:
    start = time.process_time()
    rows = cell.run(cell.seed)
    seconds = time.process_time() - start
    draft = path.with_suffix(".part")
    draft.write_text(json.dumps({"rows": rows, "cpu_seconds": seconds}))
    draft.replace(path)
    print(f"{path.stem}: {seconds:.0f} CPU s", file=sys.stderr, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.papers", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--full", action="store_true", help="lift the caps; takes many hours")
    parser.add_argument("--cached", action="store_true", help="only report the cells already run")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "fraud-papers")
    options = parser.parse_args()
    folder = options.cache / ("full" if options.full else "capped")
    folder.mkdir(parents=True, exist_ok=True)

    cells = [(name, cell) for name in options.only for cell in STUDIES[name].cells(options.full)]
    results: dict[str, Results] = defaultdict(lambda: defaultdict(dict))
    seconds = 0.0
    # The main tables get two seeds first, so that a run cut short is still worth reading.
    for name, cell in sorted(cells, key=lambda pair: pair[1].seed + (0 if pair[1].main else 1.5)):
        path = folder / f"{name} {cell.name} {cell.seed}.json"
        if not path.exists() and not options.cached:
            run(cell, path)
        if path.exists():
            saved = json.loads(path.read_text())
            seconds += saved["cpu_seconds"]
            for label, figures in saved["rows"].items():
                results[name][label][cell.seed] = figures
    for name in options.only:
        print(f"## {STUDIES[name].TITLE}", *STUDIES[name].tables(results[name]), sep="\n\n")
        print()
    print(f"These cells took {seconds / 60:.1f} CPU minutes.")


if __name__ == "__main__":
    main()
