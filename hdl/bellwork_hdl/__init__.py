"""Gateware: design descriptions, the learning core, its link and its boards."""
