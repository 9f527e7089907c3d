"""The methods in floating point, as the papers give them."""
