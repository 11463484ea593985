"""The SQLite file behind checkpoints and saved results. docs/long-runs.md gives its format."""

from __future__ import annotations

import errno
import json
import os
import sqlite3
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import quote

PathLike: TypeAlias = str | os.PathLike[str]

FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"fres")
_CHUNK_BYTES = 1 << 26  # SQLite refuses values of a gigabyte.
_SCHEMA = """
CREATE TABLE records (
    stream TEXT, start INTEGER, part INTEGER, content BLOB NOT NULL, checksum INTEGER NOT NULL,
    PRIMARY KEY (stream, start, part)
)"""


class Record(NamedTuple):
    """A JSON document, and the bytes of the arrays that it refers to."""

    document: Any
    arrays: bytes = b""


class Store:
    """An open file. One that is writable is locked against all other readers and writers.

    Nothing is written before the first `put`, so a file that is refused stays as it was.
    """

    def __init__(self, path: PathLike, is_writable: bool, draft_of: PathLike | None = None) -> None:
        """A draft has a name that nobody else knows, and so needs no lock."""
        self.name, self._is_writable = repr(os.fspath(draft_of or path)), is_writable
        self._path = Path(path).absolute()
        folder = self._path.parent
        if self._path.is_file() and self._path.stat().st_size == 1:
            raise self._foreign()  # SQLite would take it for an empty file, and overwrite it.
        os.stat(folder if is_writable else path)  # SQLite's error says less.
        try:
            self._open("nolock=1" if draft_of else "")
        except BlockingIOError:
            if _has_locks(folder):
                raise
            if is_writable:
                raise OSError(
                    errno.ENOLCK,
                    f"A checkpoint needs file locking, which the file system of {self.name} "
                    "lacks; put it on a local disk.",
                ) from None
            self._open("immutable=1")  # A saved result is only ever replaced whole.

    def _open(self, options: str) -> None:
        address = f"file:{quote(os.fsencode(self._path), safe='')}?{options}"
        with self._explained():
            self._connection = sqlite3.connect(address, timeout=0, isolation_level=None, uri=True)
        try:
            with self._explained():
                self.is_blank = self._lock_and_check(self._is_writable)
        except BaseException:
            self._connection.close()
            raise

    def get(self, stream: str, start: int = 0) -> Record | None:
        if self.is_blank:
            return None
        query = "SELECT content, checksum FROM records WHERE stream = ? AND start = ? ORDER BY part"
        with self._explained():
            parts = self._connection.execute(query, (stream, start)).fetchall()
        for part, (content, checksum) in enumerate(parts):
            if not isinstance(content, bytes) or checksum != _checksum(
                stream, start, part, content
            ):
                raise self.damaged("a checksum is wrong")
        if not parts:
            return None
        try:
            document = json.loads(parts[0][0])
        except ValueError:
            raise self.damaged("a record is not JSON") from None
        return Record(document, b"".join(content for content, _ in parts[1:]))

    def starts(self, stream: str) -> list[int]:
        """The keys of the stream's records, ascending."""
        query = "SELECT DISTINCT start FROM records WHERE stream = ? ORDER BY start"
        with self._explained():
            return (
                []
                if self.is_blank
                else [row[0] for row in self._connection.execute(query, (stream,))]
            )

    def put(self, stream: str, start: int, record: Record) -> None:
        """Add a record, whole or not at all. It is on disk after the next `commit`."""
        arrays = memoryview(record.arrays)
        chunks = (arrays[i : i + _CHUNK_BYTES] for i in range(0, len(arrays), _CHUNK_BYTES))
        text = json.dumps(record.document, separators=(",", ":")).encode()
        parts = enumerate([memoryview(text), *chunks])
        rows = [(stream, start, i, part, _checksum(stream, start, i, part)) for i, part in parts]
        execute = self._connection.execute
        with self._explained():
            if not self._connection.in_transaction:
                execute("BEGIN")
            if self.is_blank:
                execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                execute(_SCHEMA)
                self.is_blank = False
            # An older checkpoint keeps its records, but older releases cannot read the new ones.
            execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            # With a list, no Python code runs between the rows, so Ctrl-C cannot come between them.
            self._connection.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?)", rows)

    def commit(self) -> None:
        with self._explained():
            self._connection.commit()

    def close(self) -> None:
        """Drops what was not committed."""
        self._connection.close()

    def damaged(self, how: str) -> ValueError:
        return ValueError(f"{self.name} is damaged ({how}); restore it, or use another file.")

    def _lock_and_check(self, is_writable: bool) -> bool:
        def value(query: str) -> Any:
            return self._connection.execute(query).fetchone()[0]

        if is_writable:
            self._connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        self._connection.execute("BEGIN EXCLUSIVE" if is_writable else "BEGIN")
        application, version = value("PRAGMA application_id"), value("PRAGMA user_version")
        if application == version == value("SELECT count(*) FROM sqlite_master") == 0:
            return True
        if application != _APPLICATION_ID:
            raise self._foreign()
        if version > FORMAT_VERSION:
            raise ValueError(
                f"{self.name} has format version {version}, but this fastresample reads up to "
                f"{FORMAT_VERSION}; upgrade it."
            )
        if (verdict := value("PRAGMA integrity_check(1)")) != "ok":
            raise self.damaged(" ".join(verdict.split()))
        return False

    def _may_be_written(self) -> bool:
        return os.access(self._path, os.W_OK) and os.access(self._path.parent, os.W_OK)

    def _foreign(self) -> ValueError:
        return ValueError(f"{self.name} is not a fastresample file; use another path.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError:  # SQLite's own message quotes the damage.
            raise self.damaged("its text is malformed") from None
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if _is_about_locks(error):
                raise BlockingIOError(
                    f"{self.name} is in use by another run; wait for it, or use another file."
                ) from None
            if code == sqlite3.SQLITE_NOTADB:
                raise self._foreign() from None
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR):
                raise self.damaged(str(error)) from None
            if code == sqlite3.SQLITE_READONLY and self._may_be_written():
                raise self.damaged("its header forbids writing") from None
            if not self._is_writable:
                raise OSError(f"Cannot read {self.name}: {error}.") from None
            if code != sqlite3.SQLITE_CANTOPEN:
                self._connection.rollback()
            raise OSError(
                f"Cannot write {self.name}: {error}. Check that the disk has room and the folder "
                "is writable. What the file held before is intact."
            ) from None


def _is_about_locks(error: sqlite3.Error) -> bool:
    name = getattr(error, "sqlite_errorname", "")
    return "BUSY" in name or "LOCK" in name


def _has_locks(folder: Path) -> bool:
    """SQLite calls a file busy also where none can be locked. One that is new cannot be busy."""
    try:
        with (
            tempfile.TemporaryDirectory(prefix=".", dir=folder) as own,
            closing(sqlite3.connect(Path(own, "probe"), timeout=0)) as probe,
        ):
            probe.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        return not _is_about_locks(error)
    except OSError as error:  # On a full disk they may work; a read-only one needs none.
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return True


def _checksum(stream: str, start: int, part: int, content: bytes | memoryview) -> int:
    return zlib.crc32(content, zlib.crc32(f"{stream}/{start}/{part}".encode()))
