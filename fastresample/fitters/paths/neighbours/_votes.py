"""Turn lists of neighbours into predictions, and tell where scikit-learn's could differ."""

from typing import Any, NamedTuple

import numpy as np

from fastresample._core._jit import borrowing, kernel
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import (
    Bools,
    Floats,
    Floats2,
    Ints,
    Ints2,
    OutFloats,
    OutFloats3,
    OutInts,
    OutInts2,
)
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths.neighbours._search import (
    NO_ROW,
    Lists,
    Training,
    enter_split,
    leave_split,
)

SURE, RAN_OUT, IN_DOUBT = range(3)
"""The verdict on a query entry."""

_ACCURACY = 1e-8


@grouped
class Rule(NamedTuple):
    """How the estimator votes. `ks` and `most_rows_for_brute` are by recipe."""

    codes: Ints
    targets: Floats2
    ks: Ints
    most_rows_for_brute: Ints
    by_distance: bool
    is_squared: bool
    has_scaler: bool
    rounding: float
    """The relative error of a distance."""


@grouped
class Asked(NamedTuple):
    """Some query entries, split by split, each with its line of the lists."""

    entries: Ints
    offsets: Ints
    lines: Ints
    tries_majority: bool
    """Whether to begin with `_leading_majority`, if only labels are wanted."""


@grouped
class Votes(NamedTuple):
    """By recipe and query entry. What was not asked for has no entries."""

    labels: OutInts2
    means: OutFloats3
    verdicts: OutInts2


class _Poll(NamedTuple):
    """An entry's nearest training rows, and room to count their votes."""

    rows: OutInts
    distances: OutFloats
    copies: Ints
    sums: OutFloats
    tied: OutFloats
    wants_label: bool
    wants_means: bool


@kernel
def vote(
    halt: Bools,
    rule: Rule,
    training: Training,
    asked: Asked,
    lists: Lists,
    norms: Floats,
    votes: Votes,
) -> None:
    """Settle the entries that have run out so far. `norms` is by entry."""
    keep_loops_plain()
    codes, _, ks, most_rows_for_brute, by_distance, is_squared, has_scaler, rounding = rule
    (entries, offsets, lines, tries_majority), copies = asked, training.copies
    (rows, distances), (labels, means, verdicts) = lists, votes
    longest, width, greatest_k = rows.shape[1], means.shape[2], 0
    near_rows, near_distances = np.empty(longest, np.int64), np.empty(longest)
    sums, tied = np.empty(width), np.empty(width)
    poll = _Poll(near_rows, near_distances, copies, sums, tied, labels.size > 0, means.size > 0)
    for k in ks:
        greatest_k = max(greatest_k, k)
    tries_majority &= ks.size == 1 and labels.size > 0 and not means.size and not by_distance
    for split in range(offsets.size - 1):
        if offsets[split] == offsets[split + 1]:
            continue
        n_train = enter_split(training, split)
        for place in range(offsets[split], offsets[split + 1]):
            if halt[0]:
                return
            entry, line = np.uint64(entries[place]), lines[place]
            if tries_majority and ks[0] <= n_train:
                label, edge, beyond = _leading_majority(rows, distances, line, ks[0], copies, codes)
                if edge + 2 * _noise(edge, norms[entry], rounding, is_squared, True) < beyond:
                    verdicts[0, entry], labels[0, entry] = SURE, label
                    continue
            enough = min(greatest_k + 1, longest)  # So few rows mostly do.
            while True:
                n_near, reach = _present(
                    rows, distances, line, enough, copies, near_rows, near_distances
                )
                is_settled = True
                for i in range(ks.size):
                    if ks[i] > n_train:
                        verdicts[i, entry] = IN_DOUBT
                    if verdicts[i, entry] != RAN_OUT:
                        continue
                    # Brute force expands |a - b|², and so rounds in proportion to |a|².
                    expands = is_squared and n_train <= most_rows_for_brute[i]
                    norm = norms[entry] if expands or has_scaler else 0.0
                    verdict, label, total = _poll(rule, poll, n_near, reach, ks[i], expands, norm)
                    verdicts[i, entry] = verdict
                    is_settled &= verdict != RAN_OUT
                    if verdict == SURE and labels.size:
                        labels[i, entry] = label
                    if verdict == SURE and means.size:
                        for j in range(width):
                            means[i, entry, j] = sums[j] / total
                if is_settled or enough == longest:
                    break
                enough = longest
        leave_split(training, split)


@kernel
def find_norms(
    X: Floats2,
    rows: Ints,
    offsets: Ints,
    shift: Floats2,
    weights: Floats2,
    is_squared: bool,
    norms: OutFloats,
) -> None:
    """Each entry's distance from its split's `shift`."""
    for split in range(len(shift)):
        for entry in range(offsets[split], offsets[split + 1]):
            norm = 0.0
            for j in range(X.shape[1]):
                x = abs(X[rows[entry], j] - shift[split, j])
                norm += weights[split, j] * (x * x if is_squared else x)
            norms[entry] = norm


@borrowing
def _leading_majority(
    rows: Ints2, distances: Floats2, line: int, k: int, copies: Ints, codes: Ints
) -> tuple[int, float, float]:
    """Most votes are decided by the nearest half of the neighbours, who agree.

    Give their label, their greatest distance and the next distance; or two zeros if they differ.
    """
    label, n_taken = -1, 0
    for i in range(rows.shape[1] - 1):
        row = rows[line, i]
        if row == NO_ROW:
            break
        count, code = copies[np.uint64(row)], codes[np.uint64(row)]
        label = label if n_taken else code
        if count * (code != label):
            break
        n_taken += count
        if 2 * n_taken > k:
            return label, distances[line, i], distances[line, i + 1]
    return label, 0.0, 0.0


@borrowing
def _present(
    rows: Ints2,
    distances: Floats2,
    line: int,
    enough: int,
    copies: Ints,
    near_rows: OutInts,
    near_distances: OutFloats,
) -> tuple[int, float]:
    """Keep a list's first training rows. Give their number, and the last distance read."""
    n_near, distance = 0, np.inf
    for i in range(rows.shape[1]):
        row, distance = rows[line, i], distances[line, i]
        if row == NO_ROW:
            break
        near_rows[np.uint64(n_near)], near_distances[np.uint64(n_near)] = row, distance
        n_near += copies[np.uint64(row)] > 0
        if n_near == enough:
            break
    return n_near, distance


@borrowing
def _noise(distance: float, norm: float, rounding: float, is_squared: bool, expands: bool) -> Any:
    """By how much scikit-learn's value of a distance may differ from ours."""
    if expands or not (is_squared or distance == 0):
        return rounding * (2 * norm + distance) + 1e-12 * distance
    return rounding * (np.sqrt(norm * distance) + distance) + 1e-12 * distance


@borrowing
def _poll(
    rule: Rule, poll: _Poll, n_near: int, reach: float, k: int, expands: bool, norm: float
) -> tuple[int, int, float]:
    """The verdict, the label and the total weight; `sums` gets the weighted votes or targets."""
    keep_loops_plain()
    codes, targets, _, _, by_distance, is_squared, _, rounding = rule
    rows, distances, copies, sums, _, wants_label, wants_means = poll
    width = sums.size
    for j in range(width):
        sums[j] = 0.0
    last, n_taken, total = -1, 0, 0.0
    has_twin = by_distance and n_near > 0 and distances[0] == 0
    while n_taken < k and last + 1 < n_near:
        last += 1
        row, distance = rows[last], distances[last]
        count = min(copies[row], k - n_taken)
        n_taken += count
        weight = float(count)
        if has_twin:  # Rows at no distance share the whole vote.
            weight *= distance == 0
        elif by_distance:
            weight /= np.sqrt(distance) if is_squared else distance
        total += weight
        if codes.size:
            sums[np.uint64(codes[row])] += weight
        else:
            for j in range(width):
                sums[j] += weight * targets[row, j]
    edge = distances[last] if n_taken == k else np.inf
    slack = 2 * _noise(edge, norm, rounding, is_squared, expands)
    verdict, label, most = SURE, 0, 0.0
    for j in range(width):
        label += (j - label) * (sums[j] > most)
        most = max(most, sums[j])
    if not edge + slack < reach:
        verdict = RAN_OUT
    elif by_distance:
        for i in range(last + 1):
            if _noise(distances[i], norm, rounding, is_squared, expands) > _ACCURACY * distances[i]:
                verdict = IN_DOUBT
        for j in range(width if wants_label and not has_twin else 0):
            if j != label and sums[label] - sums[j] <= _ACCURACY * total:
                verdict = IN_DOUBT
    if verdict == SURE and not (has_twin and edge > slack):
        # Rows `low` to `high` tie for the last places, of which `n_spare` copies get none.
        low = high = last
        while low > 0 and distances[low - 1] >= edge - slack:
            low -= 1
        while high + 1 < n_near and distances[high + 1] <= edge + slack:
            high += 1
        n_spare, do_differ = -k, False
        for i in range(high + 1 if low < high else 0):
            n_spare += copies[rows[i]]
            if i > low and codes.size:
                do_differ |= codes[rows[i]] != codes[rows[low]]
            elif i > low:
                for j in range(width):
                    do_differ |= targets[rows[i], j] != targets[rows[low], j]
        if n_spare > 0 and do_differ:
            is_open = (
                wants_means or by_distance or _could_lose(poll, codes, low, high, n_spare, label)
            )
            verdict = IN_DOUBT if is_open else SURE
    return verdict, label, total


@borrowing
def _could_lose(poll: _Poll, codes: Ints, low: int, high: int, n_spare: int, label: int) -> bool:
    """Whether some choice among the tied rows elects another label. The lower code wins a draw."""
    keep_loops_plain()
    rows, _, copies, certain, tied, _, _ = poll
    for code in range(tied.size):
        certain[code] = tied[code] = 0.0
    n_places = -n_spare
    for i in range(high + 1):
        if i < low:
            certain[codes[rows[i]]] += copies[rows[i]]
        else:
            tied[codes[rows[i]]] += copies[rows[i]]
            n_places += copies[rows[i]]
    fewest = certain[label] + max(tied[label] - n_spare, 0.0)
    could_lose = False
    for code in range(tied.size):
        most = certain[code] + min(tied[code], float(n_places))
        could_lose |= code != label and most + (code < label) > fewest
    return could_lose
