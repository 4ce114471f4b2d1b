"""Frames to takes to maps."""
