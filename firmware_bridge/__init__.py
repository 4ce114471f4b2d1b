"""Radar frames from boards, recordings and the simulator, and the push link."""
