"""Choosing a plant's structure, conditioning and passes."""
