"""Layers, losses and optimisers on numba kernels."""
