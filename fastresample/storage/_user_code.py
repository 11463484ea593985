"""What decides the behaviour of a user's function or class, for a checkpoint's fingerprint.

That is its bytecode, so that comments and layout do not matter and a notebook's
cells do, and the values that it reads. What it also writes, such as a count of
calls, is state and not definition, and is left out.
"""

import dis
import importlib.util
import site
import sys
import sysconfig
import types
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

from fastresample._sklearn import is_request_setter

_MUTATORS = {"add", "append", "extend", "insert", "put", "setdefault", "update", "write"}
_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF"}


def is_users(value: Any) -> bool:
    """Whether a module, function or class is neither in the standard library nor installed."""
    if isinstance(value, types.FunctionType):
        name, path = value.__globals__.get("__name__"), value.__globals__.get("__file__")
    else:
        name = value.__name__ if isinstance(value, types.ModuleType) else value.__module__
        path = getattr(sys.modules.get(name), "__file__", None)
    package = str(name).partition(".")[0]
    if name == "__main__" or path is None:
        return package not in sys.stdlib_module_names
    return not (path.startswith(_library_folders()) or package == "fastresample")


def parts_of_function(function: types.FunctionType) -> Iterator[Any]:
    yield from _instructions(function.__code__)
    yield function.__defaults__, function.__kwdefaults__
    codes = list(_with_nested(function.__code__))
    written = _written(function.__code__)
    mentioned = {name for code in codes for name in (*code.co_names, *code.co_consts)}
    read = mentioned - written
    yield {name: value for name, value in vars(function).items() if name not in written}
    for module in _imported(function):
        yield _members_used(module, read, set())
    loaded = {i.argval for code in codes for i in dis.get_instructions(code) if i.opname in _LOADS}
    scope = {name: function.__globals__[name] for name in loaded & function.__globals__.keys()}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The cell is still empty.
            scope[name] = cell.cell_contents
    for name, value in sorted(scope.items()):
        # The add of a pandas object changes nothing.
        is_constant = isinstance(value, type | types.FunctionType) or hasattr(type(value), "iloc")
        if isinstance(value, types.ModuleType):
            yield name, _members_used(value, read, set())
        elif name not in written or is_constant:
            yield name, value
        else:  # Settings may live beside a counter.
            members = value if isinstance(value, dict) else getattr(value, "__dict__", {})
            yield name, {k: v for k, v in members.items() if isinstance(k, str) and k in read}


def parts_of_class(kind: type) -> Iterator[Any]:
    yield kind.__bases__
    members = {name: _unwrapped(value) for name, value in vars(kind).items()}
    methods = [part for parts in members.values() for part in parts if _is_function(part)]
    written = {name for method in methods for name in _written(method.__code__)}
    for name, parts in sorted(members.items()):
        is_bookkeeping = name.startswith(("__", "_abc_")) or name in written
        if not is_bookkeeping or any(map(_is_function, parts)):
            yield name, parts


@cache
def _library_folders() -> tuple[str, ...]:
    own = (sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib"))
    return (*own, *site.getsitepackages(), site.getusersitepackages())


def _is_function(value: Any) -> bool:
    return isinstance(value, types.FunctionType) and is_users(value)


def _unwrapped(member: Any) -> list[Any]:
    if isinstance(member, property):
        return [member.fget, member.fset]
    if isinstance(member, cached_property):
        return [member.func]
    if isinstance(member, staticmethod | classmethod):
        return [member.__func__]
    return [] if is_request_setter(member) else [member]


def _with_nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_nested(constant)


def _instructions(outer: types.CodeType) -> Iterator[Any]:
    for code in _with_nested(outer):
        yield code.co_varnames, code.co_argcount, code.co_kwonlyargcount, code.co_exceptiontable
        for step in dis.get_instructions(code):
            if step.opname == "KW_NAMES":  # dis leaves its argument unresolved.
                yield step.opname, code.co_consts[step.arg or 0]
            elif not isinstance(step.argval, types.CodeType):
                yield step.opname, step.argval


def _imported(function: types.FunctionType) -> Iterator[types.ModuleType]:
    """What the function's own import statements give, unless it is installed."""
    for code in _with_nested(function.__code__):
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                with suppress(Exception):  # The function may never get there.
                    if level.argval or not _is_installed(step.argval):
                        scope = function.__globals__
                        yield __import__(step.argval, scope, None, members.argval, level.argval)


def _is_installed(module: str) -> bool:
    spec = importlib.util.find_spec(module.partition(".")[0])
    return spec is not None and (spec.origin or "").startswith(_library_folders())


def _written(outer: types.CodeType) -> set[str]:
    """Globals and closure variables that are assigned or added to, and their attributes and keys.

    An expression such as ``counts["fit"] += 1`` starts where its first name does.
    """
    written = set()
    for code in _with_nested(outer):
        last_name: dict[Any, str] = {}
        texts: dict[Any, set[str]] = {}
        for step in dis.get_instructions(code):
            line, column = step.positions[::2] if step.positions else (None, None)
            place, is_attribute = (line, column), step.opname in ("LOAD_ATTR", "LOAD_METHOD")
            if step.opname.endswith("_DEREF") and step.argval not in outer.co_freevars:
                continue  # A local variable that an inner function shares.
            if step.opname == "LOAD_CONST" and isinstance(step.argval, str):
                texts.setdefault(line, set()).add(step.argval)
            elif step.opname in ("STORE_GLOBAL", "STORE_DEREF"):
                written.add(step.argval)
            elif step.opname in _LOADS:
                last_name[place] = step.argval
            elif place in last_name:
                if step.opname == "STORE_ATTR":
                    written |= {last_name[place], step.argval}
                elif step.opname == "STORE_SUBSCR" or (is_attribute and step.argval in _MUTATORS):
                    written |= {last_name[place], *texts.get(line, ())}
                elif is_attribute:
                    last_name[place] = step.argval
    return written


def _members_used(module: types.ModuleType, names: set[Any], seen: set[str]) -> Any:
    if not is_users(module) or module.__name__ in seen:
        return module
    seen.add(module.__name__)
    used = {name: value for name, value in sorted(vars(module).items()) if name in names}
    return {
        name: _members_used(value, names, seen) if isinstance(value, types.ModuleType) else value
        for name, value in used.items()
    }
