"""The Viterbi algorithm over a sequence of verses, vectorised over overlapping windows.

It uses NumPy, not a compiled loop, so that an export does not wait for Numba to load.
"""

import numpy as np

_WINDOW_STRIDE, _WINDOW_OVERLAP = 96, 32
_WINDOW_LENGTH = _WINDOW_STRIDE + 2 * _WINDOW_OVERLAP


def find_viterbi_path(
    scores: np.ndarray, entry_costs: np.ndarray, is_segment_start: np.ndarray
) -> np.ndarray:
    """Return the Viterbi state of each row of `scores`, which is [row, state].

    `entry_costs[state]` is charged on entering a state and wherever `is_segment_start` is true.
    """
    rows = (
        np.arange(0, len(scores), _WINDOW_STRIDE)
        + np.arange(-_WINDOW_OVERLAP, _WINDOW_STRIDE + _WINDOW_OVERLAP)[:, None]
    )
    rows[(rows < 0) | (rows >= len(scores))] = -1
    # [state, step, window]. Row -1 is the padding beyond both ends.
    emission_scores = np.pad(scores.T, ((0, 0), (0, 1))).take(rows, axis=1)
    restart_penalties = np.where(np.append(is_segment_start, True)[rows], -np.inf, 0).astype(
        np.float32
    )
    entry_costs, windows = entry_costs[:, None].astype(np.float32), np.arange(rows.shape[1])
    path_scores = np.empty((_WINDOW_LENGTH + 1, len(entry_costs), len(windows)), np.float32)
    is_entry = np.empty(path_scores.shape, bool)
    path_scores[0] = -entry_costs
    for step in range(_WINDOW_LENGTH):
        entry_scores, continuation_scores = (
            path_scores[step].max(axis=0) - entry_costs,
            path_scores[step] + restart_penalties[step],
        )
        np.greater(entry_scores, continuation_scores, out=is_entry[step])
        np.add(
            np.maximum(entry_scores, continuation_scores),
            emission_scores[:, step],
            out=path_scores[step + 1],
        )
    best_states = path_scores.argmax(axis=1)
    path, state = np.empty(rows.shape, np.int64), best_states[-1]
    for step in reversed(range(_WINDOW_OVERLAP, _WINDOW_LENGTH)):
        path[step] = state
        state = np.where(is_entry[step, state, windows], best_states[step], state)
    return path[_WINDOW_OVERLAP:-_WINDOW_OVERLAP].T.ravel()[: len(scores)]
