"""Measuring something on every cell of a grid, on any executor, with nothing lost."""
