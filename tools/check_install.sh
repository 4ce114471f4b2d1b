#!/usr/bin/env bash
# Install a wheel with no extras outside the checkout, and teach it as a device would.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

python3 -m venv venv
PATH="$work/venv/bin:$PATH"
pip wheel --quiet --no-deps "git+file://$checkout"
pip install --quiet ./*.whl
if pip list --format=freeze | grep -iE '^(torch|onnx|scipy)=='; then
    echo "The device install must not bring these in." >&2
    exit 1
fi

python - <<'PYTHON'
from firmware_bridge.simulator import write_folder

write_folder("lesson", ["swipe_left", "swipe_right", "wave"])
write_folder("test", ["swipe_left", "swipe_right", "wave"], seed=1)
PYTHON
edge-cl init ti-points --empty --out model.ecl
edge-cl learn model.ecl lesson
edge-cl eval model.ecl test --json | python -c 'import json, sys; assert json.load(sys.stdin)["accuracy"] > 0.9'
advice=$(edge-cl train lesson --out other.ecl 2>&1 || true)
grep -F 'pip install ".[host]"' <<<"$advice"
