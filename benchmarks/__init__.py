"""Benchmarks: run each as `python -m benchmarks.NAME`."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # the peers and the tests import it themselves
