"""Choosing a static map's size, smoothing and passes."""
