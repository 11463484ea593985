"""``python -m tests.storage.write_stored`` writes the files of a new format version.

Those of an old one never change.
"""

import json
import pickle
import warnings
from functools import partial
from unittest.mock import patch

import fastresample as fr
from fastresample.storage._checkpoint import Checkpoint
from fastresample.storage._store import FORMAT_VERSION
from tests.storage import stored_more as more
from tests.storage.stored_answers import answers
from tests.storage.stored_calls import CALLS, FOLDER, all_results, numbers_shown


def interrupt(call, path):
    """Leave about half of the run in a checkpoint, as Ctrl-C would, and give the whole result."""
    put, n_left = Checkpoint.put, float("inf")

    def counted(*arguments):
        nonlocal n_left
        if (n_left := n_left - 1) < 0:
            raise KeyboardInterrupt
        put(*arguments)

    with patch("fastresample.scheduling._pacing._GROWTH", 2):
        with patch.object(Checkpoint, "put", autospec=True, side_effect=put) as spy:
            whole = call(checkpoint=path)
        path.unlink()
        n_left = max(1, (spy.call_count - 1) * 2 // 3)
        with patch.object(Checkpoint, "put", counted):
            try:
                call(checkpoint=path)
            except KeyboardInterrupt:
                return whole
    raise AssertionError(f"{path.name} was not interrupted")


def write(folder):
    (folder / "interrupted").mkdir(parents=True)
    results, expected = all_results(), {}
    shown = {name: numbers_shown(result) for name, result in results.items()}
    (folder / "shown.json").write_text(json.dumps(shown, indent=0) + "\n")
    for name, call in CALLS.items():
        call(random_state=0, checkpoint=folder / f"{name}.checkpoint")
    results |= more.more_results()
    for engine in more.ENGINES:
        for name, call in more.INTERRUPTED.items():
            path = folder / "interrupted" / f"{name}.{engine}"
            whole = interrupt(partial(call, engine=engine, random_state=0), path)
            expected[f"interrupted/{path.name}"] = answers(whole)
            results.setdefault(f"whole_{name}", whole)
    for name, result in results.items():
        result.save(folder / f"{name}.result")
        expected[f"{name}.result"] = answers(fr.load(folder / f"{name}.result"))
    del results["failures"]  # Its metric is a lambda.
    for name, result in results.items():  # Asked first, so that they hold what they cache.
        expected[f"results.pickle/{name}"] = answers(result)
    searches = more.searches()
    for name, search in searches.items():
        expected[f"searches.pickle/{name}"] = more.answers_of_search(search)
    expected["settings.pickle"] = more.answers_of_settings(more.SETTINGS)
    pickles = {"results": results, "searches": searches, "settings": more.SETTINGS}
    for name, content in pickles.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(content))
    lines = (json.dumps({key: own}, separators=(",", ":"))[1:-1] for key, own in expected.items())
    (folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    write(FOLDER / f"version{FORMAT_VERSION}")
