"""References, bit-exact models, benches and the virtual board."""
