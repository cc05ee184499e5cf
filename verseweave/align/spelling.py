"""Orthographic similarity of word pairs, a prior for names, numbers and cognates."""

import numpy as np

from verseweave.jit import kernel


@kernel
def compute_lcs_ratio(
    source_letters: np.ndarray,
    target_letters: np.ndarray,
    source_ids: np.ndarray,
    target_ids: np.ndarray,
    lcs_ratios: np.ndarray,
) -> None:
    """Write each word pair's longest common subsequence (LCS) ratio to `lcs_ratios`.

    The algorithm is bit-parallel (Hyyrö 2004). It is fastest when `source_ids` is sorted.
    """
    position_masks = np.zeros(128, np.int64)
    current_source_id, source_length = -1, 0
    for pair_index in range(len(lcs_ratios)):
        if source_ids[pair_index] != current_source_id:
            current_source_id, source_length = source_ids[pair_index], 0
            for letter in range(len(position_masks)):
                position_masks[letter] = 0
            for position in range(source_letters.shape[1]):
                if source_letters[current_source_id, position]:
                    position_masks[source_letters[current_source_id, position]] |= 1 << position
                    source_length += 1
        unmatched_bits, target_length = (1 << 32) - 1, 0
        while target_length < target_letters.shape[1]:
            letter = target_letters[target_ids[pair_index], target_length]
            if not letter:
                break
            match_bits = unmatched_bits & position_masks[letter]
            unmatched_bits = (unmatched_bits + match_bits) | (unmatched_bits - match_bits)
            target_length += 1
        matched_bits, lcs_length = ~unmatched_bits & ((1 << source_length) - 1), 0
        while matched_bits:
            matched_bits &= matched_bits - 1
            lcs_length += 1
        # Adding 1 to the length lowers the ratio of very short words, which match by chance.
        lcs_ratios[pair_index] = lcs_length / (max(source_length, target_length) + 1)
