"""What each stage of a prediction, and a lesson, costs on this device."""

from edge_cl.profiling.report import Profile, Timing
from edge_cl.profiling.run import profile

__all__ = ["Profile", "Timing", "profile"]
