"""Identifying dynamical systems: state-space and input-output, linear or not."""
