"""Turn lists of neighbours into predictions, and tell where scikit-learn's could differ."""

from typing import Any

import numpy as np

from fastresample._core._jit import borrowing, helper, inlined, kernel, vectorised
from fastresample._core._types import (
    EPSILON,
    Bools,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    OutFloats,
    OutFloats2,
    OutFloats3,
    OutInts,
    OutInts2,
)
from fastresample.fitters.paths.neighbours._search import NO_ROW, search_tree
from fastresample.fitters.steps._scaler_fit import fit_scaler

SURE, RAN_OUT, IN_DOUBT = range(3)
"""The verdict on a query entry."""

_ACCURACY = 1e-8


@kernel
def fit_metric(
    X: Floats2,
    copies: Ints,
    centres: bool,
    scales: bool,
    is_squared: bool,
    shift: OutFloats,
    weights: OutFloats,
) -> bool:
    """The columns' weights in a distance after the scaler; whether they can be trusted."""
    return _fit_metric(X, copies, centres, scales, is_squared, shift, weights)


@helper
def _fit_metric(
    X: Floats2,
    copies: Ints,
    centres: bool,
    scales: bool,
    is_squared: bool,
    shift: OutFloats,
    weights: OutFloats,
) -> bool:
    is_clear = fit_scaler(X, copies, centres, scales, shift, weights)
    for j in range(weights.size):
        weights[j] = 1 / (weights[j] * weights[j] if is_squared else weights[j])
        is_clear &= weights[j] < 1e100
    return is_clear


@kernel
def vote(
    halt: Bools,
    X: Floats2,
    codes: Ints,
    targets: Floats2,
    boxes: Floats3,
    members: Ints2,
    leaves: Floats3,
    centres: bool,
    scales: bool,
    is_squared: bool,
    by_distance: bool,
    ks: Ints,
    most_rows_for_brute: Ints,
    longest: int,
    universe: Ints,
    changed: Ints,
    changed_offsets: Ints,
    query: Ints,
    query_offsets: Ints,
    lines: Ints,
    listed_rows: OutInts2,
    listed_distances: OutFloats2,
    labels: OutInts2,
    means: OutFloats3,
    verdicts: OutInts2,
) -> None:
    """Fill `verdicts`, and `labels` and `means` unless empty, by `ks` and query entry.

    A split trains on `universe` without its `changed` rows, or on those if `universe`
    is empty. An entry tries the list on its line, if there are `lines`; then the tree, if
    there is one, for up to `longest` rows.
    """
    n_rows, n_columns = X.shape
    width, has_scaler = means.shape[2], centres or scales
    copies, in_universe = np.zeros(n_rows, np.int64), np.zeros(n_rows, np.int64)
    for row in universe:
        copies[row] += 1
        in_universe[row] += 1
    shift, weights = np.zeros(n_columns), np.ones(n_columns)
    own_rows, own_distances = np.empty((1, longest), np.int64), np.empty((1, longest))
    scratch, sums, tied = np.empty((3, 64)), np.empty(width), np.empty(width)
    near_rows = np.empty(longest, np.int64)
    near_distances = np.empty(longest)
    norms, normed_for = np.empty(n_rows), np.full(n_rows, -1)
    greatest_k = 0
    for k in ks:
        greatest_k = max(greatest_k, k)
    rounding = 2 * EPSILON * (n_columns + 8)
    is_plain_vote = ks.size == 1 and labels.size > 0 and not means.size and not by_distance
    for split in range(query_offsets.size - 1):
        n_train = universe.size
        for i in range(changed_offsets[split], changed_offsets[split + 1]):
            step = -copies[changed[i]] if universe.size else 1
            copies[changed[i]] += step
            n_train += step
        is_clear = n_train > 0
        if is_clear and has_scaler:
            is_clear = _fit_metric(X, copies, centres, scales, is_squared, shift, weights)
        for entry in range(query_offsets[split], query_offsets[split + 1]):
            if halt[0]:
                return
            row = query[entry]
            if normed_for[row] != split * has_scaler:
                norms[row] = _norm(X, row, shift, weights, is_squared)
                normed_for[row] = split * has_scaler
            for i in range(ks.size):
                verdicts[i, entry] = RAN_OUT if is_clear and ks[i] <= n_train else IN_DOUBT
            if is_plain_vote and lines.size and verdicts[0, entry] == RAN_OUT:
                label, edge, beyond = _leading_majority(
                    listed_rows, listed_distances, lines[entry], ks[0], copies, codes
                )
                if edge + 2 * _noise(edge, norms[row], rounding, is_squared, True) < beyond:
                    verdicts[0, entry], labels[0, entry] = SURE, label
                    continue
            # The list and then the tree; each first for as few rows as mostly do.
            for attempt in range(0 if lines.size else 2, 4 if members.size else 2):
                enough = longest if attempt % 2 else min(greatest_k + 1, longest)
                if attempt < 2:
                    n_near, reach = _present(
                        listed_rows, listed_distances, lines[entry], enough, copies, near_rows,
                        near_distances,
                    )  # fmt: skip
                else:
                    search_tree(
                        X, row, boxes, members, leaves, copies, weights, is_squared, scratch,
                        own_rows, own_distances, 0, enough,
                    )  # fmt: skip
                    n_near, reach = _present(
                        own_rows, own_distances, 0, enough, copies, near_rows, near_distances
                    )
                is_settled = True
                for i in range(ks.size):
                    if verdicts[i, entry] != RAN_OUT:
                        continue
                    # Brute force expands |a - b|², and so rounds in proportion to |a|².
                    expands = is_squared and n_train <= most_rows_for_brute[i]
                    norm = norms[row] if expands or has_scaler else 0.0
                    verdict, label, total = _poll(
                        near_rows, near_distances, n_near, reach, copies, codes, targets, ks[i],
                        by_distance, is_squared, expands, norm,
                        rounding, labels.size > 0, means.size > 0, sums, tied,
                    )  # fmt: skip
                    verdicts[i, entry] = verdict
                    is_settled &= verdict != RAN_OUT
                    if verdict == SURE and labels.size:
                        labels[i, entry] = label
                    if verdict == SURE and means.size:
                        for j in range(width):
                            means[i, entry, j] = sums[j] / total
                if is_settled:
                    break
        for i in range(changed_offsets[split], changed_offsets[split + 1]):
            copies[changed[i]] = in_universe[changed[i]]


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


@vectorised
def _norm(X: Floats2, row: int, shift: Floats, weights: Floats, is_squared: bool) -> float:
    norm = 0.0
    for j in range(X.shape[1]):
        x = abs(X[row, j] - shift[j])
        norm += weights[j] * (x * x if is_squared else x)
    return norm


@inlined
def _noise(distance: float, norm: float, rounding: float, is_squared: bool, expands: bool) -> Any:
    """By how much scikit-learn's value of a distance may differ from ours."""
    if expands or not (is_squared or distance == 0):
        return rounding * (2 * norm + distance) + 1e-12 * distance
    return rounding * (np.sqrt(norm * distance) + distance) + 1e-12 * distance


@borrowing
def _poll(
    rows: Ints,
    distances: Floats,
    n_near: int,
    reach: float,
    copies: Ints,
    codes: Ints,
    targets: Floats2,
    k: int,
    by_distance: bool,
    is_squared: bool,
    expands: bool,
    norm: float,
    rounding: float,
    wants_label: bool,
    wants_means: bool,
    sums: OutFloats,
    tied: OutFloats,
) -> tuple[int, int, float]:
    """The verdict, the label and the total weight; `sums` gets the weighted votes or targets."""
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
            is_harmless = not (wants_means or by_distance) and not _could_lose(
                rows, low, high, n_spare, copies, codes, label, sums, tied
            )
            verdict = SURE if is_harmless else IN_DOUBT
    return verdict, label, total


@borrowing
def _could_lose(
    rows: Ints,
    low: int,
    high: int,
    n_spare: int,
    copies: Ints,
    codes: Ints,
    label: int,
    certain: OutFloats,
    tied: OutFloats,
) -> bool:
    """Whether some choice among the tied rows elects another label. The lower code wins a draw."""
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
