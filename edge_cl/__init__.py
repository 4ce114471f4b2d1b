"""On-device continual learning for radar."""
