"""A damaged file gives its own numbers or says that it is unusable; locks are not required."""

import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing
from functools import partial

import pytest

import fastresample as fr
from fastresample.storage._store import FORMAT_VERSION
from tests.storage.stored_calls import CALLS, FOLDER

pytestmark = pytest.mark.filterwarnings("ignore:.*started with other versions")

REFUSED = "is damaged|not a fastresample file|format version"
FILES = ["evaluate.result", "validation_curve.checkpoint"]
each_version = pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))


def stored(name, tmp_path, version=1):
    """A copy of a stored file, and the call that reads it."""
    path = tmp_path / name
    shutil.copy(FOLDER / f"version{version}" / name, path)
    if path.suffix == ".result":
        return path, partial(fr.load, path)
    return path, partial(CALLS[path.stem], checkpoint=path)


def execute(path, statement, *values):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA synchronous = OFF")
        return connection.execute(statement, values).fetchall()


def forge(path, stream, content):
    checksum = zlib.crc32(content, zlib.crc32(f"{stream}/0/0".encode()))
    place = "stream = ? AND start = 0 AND part = 0"
    execute(
        path,
        f"UPDATE records SET content = ?, checksum = ? WHERE {place}",
        content,
        checksum,
        stream,
    )


def objects_in(node):
    if isinstance(node, dict):
        yield node
    if isinstance(node, dict | list):
        for item in node.values() if isinstance(node, dict) else node:
            yield from objects_in(item)


@pytest.mark.parametrize("name", FILES)
def test_any_changed_byte(name, tmp_path):
    path, read = stored(name, tmp_path)
    whole, expected, rng = path.read_bytes(), str(read()), random.Random(0)
    used = [place for place, byte in enumerate(whole) if byte]
    # The header, the schema's text, and the records.
    for place in [*range(0, 100, 3), *range(3880, 4096, 3), *rng.sample(used, 60)]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x80]) + whole[place + 1 :])
        try:
            outcome = str(read())
        except ValueError as error:
            outcome = str(error)
        assert outcome == expected or any(text in outcome for text in REFUSED.split("|")), place


@pytest.mark.parametrize(
    ("name", "stream"),
    [("evaluate.result", "result"), ("validation_curve.checkpoint", "pieces/call/0")],
)
@each_version
def test_any_missing_field(name, stream, version, tmp_path):
    path, read = stored(name, tmp_path, version)
    query = "SELECT content FROM records WHERE stream = ? AND start = 0 AND part = 0"
    document = json.loads(execute(path, query, stream)[0][0])
    for members in {tuple(each): each for each in objects_in(document)}.values():
        for field in list(members):
            value = members.pop(field)
            forge(path, stream, json.dumps(document).encode())
            members[field] = value
            with pytest.raises(ValueError, match="is damaged"):
                read()


@pytest.mark.parametrize(
    "content", [b'"text"', b"[]", b'["list"]', b'["Other", {}]', b"{", b"\xff"]
)
@pytest.mark.parametrize(
    ("name", "stream"),
    [("evaluate.result", "result")]
    + [(FILES[1], stream) for stream in ("run", "fingerprint/call", "pieces/call/0")],
)
def test_a_record_of_another_shape(name, stream, content, tmp_path):
    path, read = stored(name, tmp_path)
    forge(path, stream, content)
    with pytest.raises(ValueError, match="is damaged"):
        read()


@pytest.mark.parametrize(
    "rows", ["stream = 'run'", "part = 1", "part = 0 AND stream LIKE 'pieces%'"]
)
def test_missing_rows(rows, tmp_path):
    path, read = stored(FILES[1], tmp_path)
    execute(path, f"DELETE FROM records WHERE {rows}")
    with pytest.raises(ValueError, match="is damaged"):
        read()


def test_any_name_is_a_path(tmp_path):
    result, path = stored(FILES[0], tmp_path)[1](), tmp_path / "100%41 #1 é&mode=ro"
    result.save(path)
    assert str(fr.load(path)) == str(result)


NO_LOCKS = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
int fcntl64(int file, int command, void *argument) {
    if (command >= 5 && command <= 7) { errno = ERROR; return -1; } /* F_GETLK to F_SETLKW */
    return ((int (*)(int, int, ...)) dlsym(RTLD_NEXT, "fcntl"))(file, command, argument);
}
int fcntl(int file, int command, void *argument) { return fcntl64(file, command, argument); }
"""
WITHOUT_LOCKS = """
import pytest, fastresample as fr
result = fr.load("evaluate.result")
for _ in range(2):
    result.save("new")
    assert str(fr.load("new")) == str(result)
with pytest.raises(FileExistsError, match="is a checkpoint"):
    result.save("validation_curve.checkpoint")
with pytest.raises(OSError, match="needs file locking"):
    from sklearn.linear_model import Ridge
    fr.evaluate(Ridge(), [[i] for i in range(20)], range(20), checkpoint="run")
"""


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs LD_PRELOAD")
@pytest.mark.parametrize("error", ["ENOLCK", "ENOSYS"])
def test_a_file_system_without_locks(error, tmp_path):
    for name in FILES:
        stored(name, tmp_path)
    library = str(tmp_path / "no_locks.so")
    build = ["cc", "-shared", "-fPIC", f"-DERROR={error}", "-o", library, "-xc", "-", "-ldl"]
    subprocess.run(build, input=NO_LOCKS, text=True, check=True)
    settings = os.environ | {"LD_PRELOAD": library}
    subprocess.run([sys.executable, "-c", WITHOUT_LOCKS], cwd=tmp_path, env=settings, check=True)
    assert not list(tmp_path.glob(".*"))
