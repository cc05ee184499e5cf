"""AdamW over weights that are views of one flat array."""

from collections.abc import Sequence

import numpy as np

from verseweave.jit import kernel

_WARM_UP_UPDATES = 50
_FLOAT32 = np.float32


def flatten_arrays(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([array.ravel() for array in arrays]).astype(_FLOAT32)


def view_like(flat_array: np.ndarray, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Return consecutive views of `flat_array` with the shapes of `arrays`."""
    parts = np.split(flat_array, np.cumsum([array.size for array in arrays])[:-1])
    return [part.reshape(array.shape) for part, array in zip(parts, arrays, strict=True)]


class AdamW:
    """Has a short warm-up and a linear decay to zero. The arrays have one value per weight.

    Weights decay towards their initial values, not towards zero (L2-SP).
    """

    def __init__(
        self, weights: np.ndarray, update_count: int, learning_rate: float, weight_decay: float
    ) -> None:
        self._weights, self._initial_weights = weights, weights.copy()
        self._update_count, self._update_index = update_count, 0
        self.gradient, self._first_moment, self._second_moment = np.zeros(
            (3, len(weights)), _FLOAT32
        )
        self.learning_rates = np.full_like(weights, learning_rate)
        self.weight_decays = np.full_like(weights, weight_decay)

    @property
    def schedule_factor(self) -> float:
        """The factor of the learning rate in the next update."""
        return min(
            (self._update_index + 1) / _WARM_UP_UPDATES, 1 - self._update_index / self._update_count
        )

    def apply_gradient(self) -> None:
        _update_weights(
            self._weights,
            self._initial_weights,
            self.gradient,
            self._first_moment,
            self._second_moment,
            self.weight_decays,
            self.learning_rates,
            _FLOAT32(self.schedule_factor),
        )
        self._update_index += 1


@kernel
def _update_weights(
    weights: np.ndarray,
    initial_weights: np.ndarray,
    gradient: np.ndarray,
    first_moment: np.ndarray,
    second_moment: np.ndarray,
    weight_decays: np.ndarray,
    learning_rates: np.ndarray,
    schedule_factor: np.float32,
) -> None:
    for index in range(len(weights)):
        # Adding 1e-15 keeps the moments of unused weights from becoming subnormal, which is slow.
        weight_gradient = gradient[index] + _FLOAT32(1e-15)
        first_moment[index] += _FLOAT32(0.1) * (weight_gradient - first_moment[index])
        second_moment[index] += _FLOAT32(0.01) * (
            weight_gradient * weight_gradient - second_moment[index]
        )
        step = first_moment[index] / (np.sqrt(second_moment[index]) + _FLOAT32(1e-3))
        weights[index] -= (
            schedule_factor
            * learning_rates[index]
            * (step + weight_decays[index] * (weights[index] - initial_weights[index]))
        )
