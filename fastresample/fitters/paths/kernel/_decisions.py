"""Apply the machines of a split to its query rows, and count their votes."""

import numpy as np

from fastresample._core._jit import uncounted
from fastresample._core._simd import LANES, LINE, keep_loops_plain, load_line, splat_line, store
from fastresample._core._types import (
    Bools,
)
from fastresample.fitters.paths.kernel._points import (
    ROW_NORMS,
    VALUES,
    ZERO,
    evaluate,
    lay_out,
    look_up_norms,
    multiply_four,
)
from fastresample.fitters.paths.kernel._records import Fits, Problems, Room, Settings
from fastresample.fitters.paths.kernel._rows import (
    N_PADDED,
    Cache,
)


@uncounted
def decide(
    halt: Bools,
    problems: Problems,
    settings: Settings,
    cache: Cache,
    room: Room,
    split: int,
    fits: Fits,
) -> None:
    """A line of query rows at a time. Each sum runs over the support vectors in libsvm's order."""
    keep_loops_plain()
    points, forms, tile, width = cache.points, cache.forms, cache.tile, problems.X.shape[1]
    coefficients, support, sums, queries = room.coefficients, room.support, room.sums, room.queries
    n_candidates, n_classes, n_pairs = len(coefficients), coefficients.shape[2], sums.shape[1]
    n_padded = cache.facts[N_PADDED]
    n_support, norms, stop = 0, n_padded * width, problems.query_offsets[split + 1]
    for row in range(room.starts[n_classes]):
        is_used = False
        for candidate in range(n_candidates):
            for other in range(n_classes):
                is_used |= coefficients[candidate, row, other] != 0
        support[n_support] = row
        n_support += is_used
    for at in range(n_support, n_support + LANES):
        support[at] = 0
    for first in range(problems.query_offsets[split], stop, LINE):
        if halt[0]:
            return
        n_lanes = stop - first if stop - first < LINE else LINE
        for lane in range(n_lanes):
            room.order[n_padded + lane] = problems.query[first + lane]
        lay_out(
            problems.X, room.order, n_padded, n_lanes, problems.scaling, 2 * width * split,
            settings.is_single, queries,
        )  # fmt: skip
        if problems.known.size:
            look_up_norms(problems.known, problems.row_sums, n_lanes, queries)
        for at in range(0, sums.size, LINE):
            store(sums, at, splat_line(0.0))
        for at in range(0, n_support, LANES):
            rows = support[at], support[at + 1], support[at + 2], support[at + 3]
            multiply_four(cache.known, points, rows, queries, ZERO, width, tile, ZERO)
            for line in range(LANES):
                tile[ROW_NORMS + line] = points[norms + rows[line]]
            n_lines = n_support - at if n_support - at < LANES else LANES
            for candidate in range(n_candidates):
                form = settings.forms[candidate]
                if candidate == 0 or form != settings.forms[candidate - 1]:
                    evaluate(forms, form, tile, n_lines, queries, LINE * width)
                for line in range(n_lines):
                    own = problems.codes[room.order[rows[line]]]
                    for other in range(n_classes):
                        coefficient = coefficients[candidate, rows[line], other]
                        if coefficient != 0:
                            a, b = (own, other) if own < other else (other, own)
                            to = (candidate * n_pairs + b * (b - 1) // 2 + a) * LINE
                            term = splat_line(coefficient) * load_line(tile, VALUES + line * LINE)
                            store(sums, to, load_line(sums, to) + term)
        _count_votes(room, split, first, n_lanes, fits)


@uncounted
def _count_votes(room: Room, split: int, first: int, n_lanes: int, fits: Fits) -> None:
    keep_loops_plain()
    votes, leads, closest, starts = fits.votes, fits.leads, fits.closest, room.starts
    n_classes = starts.size - 2
    for candidate in range(len(votes)):
        for b in range(n_classes):
            for a in range(b + (n_classes == 1)):
                pair = b * (b - 1) // 2 + a
                is_fitted = starts[a] < starts[a + 1] and starts[b] < starts[b + 1]
                for lane in range(n_lanes if is_fitted else 0):
                    decision = room.sums[candidate, pair, lane] + room.intercepts[candidate, pair]
                    votes[candidate, first + lane, a if decision > 0 else b] += 1
                    leads[candidate, first + lane, a] += decision
                    leads[candidate, first + lane, b] -= decision if a < b else 0.0
                    size = abs(decision) if abs(decision) < np.inf else -1.0
                    if size < closest[candidate, split]:
                        closest[candidate, split] = size
