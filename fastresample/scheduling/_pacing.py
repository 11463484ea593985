"""Cut a job into pieces by the time that earlier ones took."""

from fastresample.scheduling._job import Job, Piece, aligned_stop

PIECE_SECONDS = 0.1
"""Long beside joblib's cost per task, and short enough for a prompt Ctrl-C."""
_GROWTH = 32
"""The most by which a piece may exceed those that were timed."""
_SECONDS_TO_REPAY_THREADS = 0.05


class Pacer:
    def __init__(self, job: Job) -> None:
        self._job, self._size, self._seconds_per_unit = job, 1, 0.0
        self.position = 0
        """The first unit that has not been drawn."""
        self.is_drawn = job.n_units == 0

    def is_nearly_done(self) -> bool:
        """Whether the rest is too short for threads, or too little has been timed to tell."""
        is_growing = self._size < self._job.largest_piece
        if is_growing and self._seconds_per_unit * self._size < PIECE_SECONDS / 2:
            return True
        return (
            self._seconds_per_unit * (self._remaining or self.position) < _SECONDS_TO_REPAY_THREADS
        )

    def draw(self, n_pieces: int) -> list[Piece]:
        size = self._size
        if self._remaining is not None:  # The last wave is cut finer, so that all end together.
            size = min(size, -(-self._remaining // max(1, n_pieces // 2)))
        size = max(size, self._job.smallest_piece)
        pieces: list[Piece] = []
        while len(pieces) < n_pieces and not self.is_drawn:
            length = min(size, self._remaining or size)
            piece = self.draw_until(aligned_stop(self.position, length, self._job.stride))
            if len(piece):
                pieces.append(piece)
        return pieces

    def draw_until(self, stop: int) -> Piece:
        piece = self._job.piece(self.position, stop)
        self.position += len(piece)
        self.is_drawn = self.position < stop or self.position == self._job.n_units
        return piece

    def observe(self, n_units: int, seconds: float) -> None:
        self._seconds_per_unit = max(seconds, 1e-9) / n_units
        # A piece that was cut short by a stride's end says little against the size so far.
        ceiling = min(max(self._size, _GROWTH * n_units), self._job.largest_piece)
        self._size = max(1, min(int(PIECE_SECONDS / self._seconds_per_unit), ceiling))

    @property
    def _remaining(self) -> int | None:
        return None if self._job.n_units is None else self._job.n_units - self.position
