"""Where a student starts."""

from typing import Any, NamedTuple

import numpy as np

from lagloop.dynamics.cycles import generates_bits
from lagloop.learning.measures import length
from lagloop.network.builders import random_network
from lagloop.network.network import Network, as_networks, as_plain_network
from lagloop.support.checks import Seed, number
from lagloop.support.errors import InputError

SMALL_GAIN = 0.1  # keeps the first layer's fields in the linear range of its units


class Start(NamedTuple):
    """A given `student`, or else what is asked of a random one: its `length` Q, and its `overlap` R."""

    student: Network | None = None
    length: float | None = None
    overlap: float | None = None

    def student_of(self, teacher: Network, rng: Seed) -> Network:
        if self.student is not None:
            return self.student
        if generates_bits(teacher) and self.length is None and self.overlap is None:
            return Network(np.zeros(teacher.lags), activation="sign", biases=None if teacher.biases is None else 0.0)
        student = small_student(teacher, rng)
        if self.overlap is not None:
            student = _turned(student, teacher, self.overlap)
        if self.length is not None:
            student = student.replace(gains=np.multiply(student.gains, self.length / length(student)))
        return student


def student_starts(teachers: list[Network], student: Any, start_length: Any, start_overlap: Any) -> list[Start]:
    """A start per teacher, from the arguments of `teach`."""
    if student is not None:
        if start_length is not None or start_overlap is not None:
            raise InputError("A given student already has a length and an overlap; give it or those, not both.")
        return list(map(Start, _given_students(teachers, student)))
    if start_length is not None:
        start_length = number(start_length, "start_length", strict=True)
    if start_overlap is not None:
        start_overlap = number(start_overlap, "start_overlap", -1.0, 1.0)
        if not all(map(_has_one_direction, teachers)):
            raise InputError(
                "start_overlap needs a teacher that is a perceptron with two or more lags, weights that are not all "
                "zero, and no bias or skip path; for any other, give a student."
            )
    return [Start(None, start_length, start_overlap)] * len(teachers)


def _given_students(teachers: list[Network], given: Any) -> list[Network]:
    students = [as_plain_network(one, "teach") for one in as_networks(given)]
    if len(students) not in (1, len(teachers)):
        raise InputError(f"Give one student, or one per teacher ({len(teachers)}), not {len(students)}.")
    if len(students[0].hidden) != len(teachers[0].hidden):
        shapes = f"{students[0].architecture} and {teachers[0].architecture}"
        raise InputError(f"A student needs as many layers as its teacher, to be compared, but these are {shapes}.")
    return students * (len(teachers) // len(students))


def _has_one_direction(teacher: Network) -> bool:
    """Whether its rule is a single vector, with room beside it for a student to lie at an angle."""
    plain = not teacher.hidden and teacher.biases is None and teacher.skip is None
    return plain and teacher.lags > 1 and length(teacher) > 0


def small_student(teacher: Network, rng: Seed) -> Network:
    """A random network of the teacher's shape, small enough to start in the linear range of its units."""
    student = random_network(
        teacher.lags,
        hidden=teacher.hidden,
        gains=[SMALL_GAIN] + [1.0] * len(teacher.hidden),
        activation=teacher.activation,
        rng=rng,
    )
    return student.replace(
        biases=None if teacher.biases is None else 0.0,
        skip=None if teacher.skip is None else np.zeros(teacher.lags),
    )


def _turned(student: Network, teacher: Network, overlap: float) -> Network:
    """The student, turned within the plane that it shares with the teacher until their cosine is `overlap`."""
    along = teacher.gains[0] * teacher.weights[0][0] / length(teacher)
    drawn = student.weights[0][0]
    across = drawn - (drawn @ along) * along
    across /= np.linalg.norm(across)
    return student.replace(weights=overlap * along + np.sqrt(1 - overlap**2) * across)
