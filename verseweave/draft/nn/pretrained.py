"""The weights that `scripts/pretrain.py` trained on other languages."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from verseweave.draft.nn.scorer import Scorer

WEIGHTS_PATH = Path(__file__).with_name("pretrained.npz")


class PretrainedWeights(NamedTuple):
    """The language-independent weights that are distributed with the package."""

    scorer: Scorer
    quality_weights: np.ndarray
    """[feature, metric]: the linear regression coefficients of `postprocess.confidence`."""

    def save_weights(self) -> None:
        """Write the weights to `WEIGHTS_PATH`, with the network in half precision."""
        np.savez_compressed(
            WEIGHTS_PATH,
            allow_pickle=False,
            quality_weights=self.quality_weights,
            **{key: array.astype(np.float16) for key, array in self.scorer.to_arrays().items()},
        )


@cache
def load_pretrained_weights() -> PretrainedWeights:
    with np.load(WEIGHTS_PATH) as arrays:
        return PretrainedWeights(Scorer.from_arrays(arrays), arrays["quality_weights"])
