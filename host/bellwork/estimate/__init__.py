"""What the host works out so that a device can learn.

Maps and plants share the solver (`least_squares`), the selector (`selection`), the trainer
(`training`, `annealing`) and the choice of a design (`designs`). `maps` and `plants` pose their
own problems to them.
"""
