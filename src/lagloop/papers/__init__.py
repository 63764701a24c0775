"""The figures and claims of the two papers, from live computation with lagloop's public functions."""

from lagloop.papers.reproduction import FIGURES, caption, reproduce

__all__ = ["FIGURES", "caption", "reproduce"]
