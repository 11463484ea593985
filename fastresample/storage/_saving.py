"""Save a result to a file, and read it back."""

import os
import uuid
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from fastresample._core._table import Printed
from fastresample.storage._codec import decode, encode
from fastresample.storage._store import PathLike, Store


class Savable:
    """A result that consists of the records in `_format`."""

    def save(self, path: PathLike) -> None:
        """Write the result to one file, which `load` reads in this and every later release.

        The file is replaced in one step, so a failed save leaves the old one whole.
        Fitted models and the code of your own metrics are not saved.
        """
        target = Path(path)
        record = encode(self)
        if target.exists():
            # A foreign or damaged file is the caller's to overwrite.
            with suppress(ValueError), closing(Store(target, is_writable=False)) as old:
                if old.starts("run"):
                    raise FileExistsError(
                        f"{old.name} is a checkpoint, which saving would destroy; use another path."
                    )
        draft = target.with_name(f".{uuid.uuid4().hex}.saving")
        try:
            with closing(Store(draft, is_writable=True, draft_of=path)) as store:
                store.put("result", 0, record)
                store.commit()
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)


def load(path: PathLike) -> Any:
    """Read a result that its ``save`` wrote. No code from the file is run."""
    with closing(Store(path, is_writable=False)) as store:
        if (record := store.get("result")) is not None:
            if not isinstance(result := decode(record, store.damaged), Savable):
                raise store.damaged("its record is not a result")
            return result
        if store.starts("run"):
            raise ValueError(
                f"{store.name} is a checkpoint; run the same call on it to get its result."
            )
        raise ValueError(f"{store.name} holds no result; give the path that was passed to save.")


class Tabular(Printed, Savable):
    """A result: it prints as a table, and can be saved."""
