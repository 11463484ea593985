"""A MkDocs hook that writes the API reference from the ``__all__`` lists.

The overview links to every public name, so a strict build fails if one has no entry.
"""

import inspect
import json
import re
import sys

from mkdocs.structure.files import File

import fastresample as fr
from fastresample.storage._saving import Tabular

_TOPICS = ("Procedures", "Splitters", "Results")
_RETURNED = "Returned records"


def on_config(config):
    section = next(item["API reference"] for item in config.nav if "API reference" in item)
    section.extend(_path(title) for title in _pages())


def on_files(files, config):
    for title, objects in _pages().items():
        entries = [_entry(path, value) for path, value in objects.items()]
        content = "\n\n".join([f"# {title}", _introduction(title), *entries])
        files.append(File.generated(config, _path(title), content=content))


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri != "api.md":
        return markdown
    for title, objects in _pages().items():
        links = ", ".join(f"[`{path.split('.')[-1]}`][{path}]" for path in objects)
        markdown += f"\n\n## [{title}]({_path(title)})\n\n{links}"
    return markdown


def _path(title):
    return f"api/{title.removeprefix('fr.').lower().replace(' ', '-')}.md"


def _pages():
    """By page title, the objects by their import path."""
    pages = {title: {} for title in _TOPICS}
    for path, value in _exports(fr).items():
        if inspect.ismodule(value):
            pages[path.replace("fastresample", "fr")] = _exports(value)
        else:
            is_result = _is_result(value) or value is fr.load
            pages["Results" if is_result else value.__module__.split(".")[1].title()][path] = value
    public = [value for objects in pages.values() for value in objects.values()]
    records = sorted(_returned_classes(public), key=lambda record: record.__name__)
    pages[_RETURNED] = {f"{record.__module__}.{record.__name__}": record for record in records}
    return pages


def _is_result(value):
    return inspect.isclass(value) and issubclass(value, Tabular)


def _exports(module):
    return {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}


def _returned_classes(public):
    """Our classes that users are handed, but that no module exports."""
    found = {record for record in Tabular.__subclasses__() if record not in public}
    waiting = [*public, *found]
    while waiting:
        for record in _named_by_annotations(waiting.pop()):
            if record not in public and record not in found:
                found.add(record)
                waiting.append(record)
    return {record for record in found if not record.__name__.startswith("_")}


def _named_by_annotations(value):
    """Our classes in what a function returns, or in a class's public members."""
    if inspect.isfunction(value):
        annotations = [value.__annotations__.get("return")]
    elif inspect.isclass(value):
        annotations = _public(inspect.get_annotations(value))
        for member in _public(vars(value)):
            yield from _named_by_annotations(getattr(member, "fget", member))
    else:
        return
    # As text, because annotations may name what is imported only for type checkers.
    for name in re.findall(r"\w+", str(annotations)):
        named = getattr(sys.modules[value.__module__], name, None)
        if inspect.isclass(named) and named.__module__.startswith("fastresample."):
            yield named


def _public(members):
    return [member for name, member in members.items() if not name.startswith("_")]


def _introduction(title):
    if title == _RETURNED:
        return "Functions and results hand these back. There is no need to import or build them."
    if title.startswith("fr."):
        text = inspect.getdoc(getattr(fr, title.removeprefix("fr.")))
        return re.sub(r"^>>> .*(\n.+)*", r"```pycon\n\g<0>\n```", text, flags=re.MULTILINE)
    return ""


def _entry(path, value):
    if isinstance(value, fr.metrics.Metric):
        return _metric_entry(path, value)
    # Users build splitters, searches and sources; a result's constructor is private.
    is_built = not (_is_result(value) or value.__module__.split(".")[1] in ("stats", "metrics"))
    options = {
        "merge_init_into_class": is_built and "._" not in path,
        "filters": ["!^_", *(f"!^{name}$" for name in _described_fields(value))],
    }
    return f"::: {path}\n    options: {json.dumps(options)}"


def _described_fields(value):
    """The plain attributes that a docstring lists, which need no entry of their own."""
    lists = re.findall(r"^(\w+(?:, \w+)*)(?: : .*)?$", inspect.getdoc(value) or "", re.MULTILINE)
    names = [name for names in lists for name in names.split(", ")]
    return [name for name in names if not isinstance(getattr(value, name, None), property)]


def _metric_entry(path, metric):
    """A metric is an instance, whose docstring and signature exist only at run time."""
    name = path.split(".")[-1]
    parameters = inspect.signature(metric).parameters.values()
    signature = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    low, high = metric.bounds
    direction = f"{metric.better} is better" if metric.better else "a diagnostic"
    return (
        f"## `{name}` {{#{path}}}\n\n```python\n{name}{signature}\n```\n\n"
        f"{inspect.getdoc(metric)}\n\n"
        f"A [`Metric`][fastresample.metrics.Metric] of `{metric.needs}`, "
        f"from {low:g} to {high:g}; {direction}."
    )
