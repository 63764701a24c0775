"""The errors that lagloop raises."""


class InputError(ValueError):
    """The input cannot be used. The message names the cause, in one sentence."""


class DivergenceError(InputError):
    """An orbit left the range of floating-point numbers at `step`, counted from 1 and including the transient."""

    def __init__(self, step: int) -> None:
        super().__init__(step)
        self.step = step

    def __str__(self) -> str:
        return f"The orbit diverged at step {self.step}; lower the gain or use a bounded output activation."
