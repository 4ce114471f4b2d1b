"""On-device continual learning for radar."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edge_cl.evaluation import evaluate
    from edge_cl.learner import Learner
    from edge_cl.model import Model, Prediction
    from edge_cl.radar.take import Take
    from edge_cl.review import LessonRefused, Report
    from firmware_bridge.errors import UserError

__all__ = [
    "Learner",
    "LessonRefused",
    "Model",
    "Prediction",
    "Report",
    "Take",
    "UserError",
    "evaluate",
]

_HOMES = {
    "Learner": "edge_cl.learner",
    "LessonRefused": "edge_cl.review",
    "Model": "edge_cl.model",
    "Prediction": "edge_cl.model",
    "Report": "edge_cl.review",
    "Take": "edge_cl.radar.take",
    "UserError": "firmware_bridge.errors",
    "evaluate": "edge_cl.evaluation",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a command loads only what it needs."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
