"""Keep the results of slow runs outside the repository, and print them as Markdown."""

import argparse
import hashlib
import json
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

from benchmarks.data import CACHE


def remembered(run: Callable[..., Any], *arguments: Any, fresh: bool = False) -> Any:
    """`run(*arguments)`, from the cache if it is there. Arguments and result are JSON values."""
    key = json.dumps([run.__name__, *arguments], sort_keys=True)
    path = CACHE / "results" / f"{hashlib.sha256(key.encode()).hexdigest()[:20]}.json"
    if fresh or not path.exists():
        start = time.process_time()
        result = run(*arguments)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(result))
        print(f"{key:.200}: {time.process_time() - start:.0f} s", file=sys.stderr)
    return json.loads(path.read_text())


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--seeds", type=int, default=3)
    options.add_argument("--validation", action="store_true", help="test on held-out training data")
    options.add_argument("--fresh", action="store_true", help="ignore cached results")
    return options


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
