"""Several methods over the same lessons and seeds, from one pre-training."""

from edge_cl.comparison.outcome import Outcome
from edge_cl.comparison.run import compare
from edge_cl.comparison.stream import Stage, by_classes, held_out, read_stream

__all__ = ["Outcome", "Stage", "by_classes", "compare", "held_out", "read_stream"]
