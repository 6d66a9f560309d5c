"""Hash a value together with all the code that it can reach.

A function reaches the globals that it names, its defaults, its closure and what it imports. A
class reaches its bases and attributes, and an object its class and its state. The walk stops at
installed libraries, which count by name and version.
"""

import copyreg
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib import import_module, metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CellType, FunctionType, LazyImportType, MappingProxyType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

from pwcore.experiments.runner.bytecode import TEXT_ATTRIBUTES, Import, read_code

Definition = FunctionType | type | ModuleType

#: The cache's own code changes no result.
CACHE_MODULE = "pwcore.experiments.runner.tasks"
#: Attributes of a class that hold its text, its annotations or Python's own bookkeeping.
IGNORED_ATTRIBUTES = {
    *TEXT_ATTRIBUTES,
    *("__annotations__", "__annotate_func__", "__annotations_cache__", "__static_attributes__"),
    *("__dict__", "__weakref__", "__slotnames__", "_abc_impl"),
}
PICKLE_PROTOCOL = 4
#: Each of SciPy's distributions holds NumPy's global generator, which differs in every process.
GLOBAL_GENERATOR = check_random_state(None)


class Fingerprint(NamedTuple):
    """Two hashes that together identify a value."""

    data: str
    code: str


class _Node(NamedTuple):
    """A hash in which functions, classes and modules stand as their positions in `uses`."""

    digest: str
    uses: tuple[Definition, ...]


class Fingerprinter:
    """Takes fingerprints. It reads each definition once, so make a new one to see later edits."""

    def __init__(self) -> None:
        self._nodes: dict[Definition, _Node] = {}
        self._code: dict[tuple[Definition, ...], str] = {}

    def take(self, value: Any) -> Fingerprint:
        """Hash a value and the code that it reaches.

        Parameters
        ----------
        value : object
            Functions, classes, modules and whatever can be pickled, in any nesting.

        Returns
        -------
        fingerprint : Fingerprint
            The same in every process that has the same value and the same code.
        """
        node = _Hasher(strict=True).node(value)
        if node.uses not in self._code:
            self._code[node.uses] = self._hash_reachable(node.uses)
        return Fingerprint(node.digest, self._code[node.uses])

    def _hash_reachable(self, roots: tuple[Definition, ...]) -> str:
        queue = list(roots)
        positions = {definition: position for position, definition in enumerate(queue)}
        graph = []
        for definition in queue:  # grows while it is read
            if definition not in self._nodes:
                self._nodes[definition] = _Hasher(strict=False).node(_contents(definition))
            node = self._nodes[definition]
            for used in node.uses:
                if used not in positions:
                    positions[used] = len(queue)
                    queue.append(used)
            graph.append((node.digest, [positions[used] for used in node.uses]))
        return _hash(repr(graph).encode())


class _Hasher:
    """Hashes one value by content. Unless `strict`, a lock or an open file counts by its type."""

    def __init__(self, strict: bool) -> None:
        self._strict = strict
        self._uses: dict[Definition, int] = {}
        self._ancestors: list[int] = []

    def node(self, value: Any) -> _Node:
        digest = self._digest(value)
        return _Node(digest, tuple(self._uses))

    def _digest(self, value: Any) -> str:
        value = _resolved(value)
        if isinstance(value, FunctionType) and value.__name__ == "__annotate__":
            value = None  # decorators keep a copy of this function, which only gives annotations
        if value is None or type(value) in (bool, int, float, complex, str):
            return repr(value)
        if type(value) is bytes:
            return _hash(value)
        if value is GLOBAL_GENERATOR:
            return "the global generator"
        if isinstance(value, Definition):
            return f"definition {self._uses.setdefault(value, len(self._uses))}"
        if id(value) in self._ancestors:
            return f"ancestor {self._ancestors.index(id(value))}"
        self._ancestors.append(id(value))
        digests = [self._digest(part) for part in self._parts(value)]
        self._ancestors.pop()
        kind = "ndarray" if isinstance(value, np.ndarray) else type(value).__name__
        return _hash(repr((kind, digests)).encode())

    def _parts(self, value: Any) -> Any:
        """Return the values that make up a container or an object."""
        if type(value) in (list, tuple):
            return value
        if type(value) in (dict, MappingProxyType):
            return [item for item in value.items() if item[0] not in TEXT_ATTRIBUTES]
        if type(value) in (set, frozenset):
            return sorted(value, key=repr)
        if type(value) in (np.ndarray, np.memmap):
            entries = value.tolist() if value.dtype.hasobject else value.tobytes()
            return str(value.dtype), value.shape, entries
        if sparse.issparse(value):  # its attributes include flags that mere use sets
            cells = value.tocoo()
            return cells.shape, cells.coords, cells.data
        if isinstance(value, MethodType):
            return value.__self__, value.__func__
        if isinstance(value, property):
            return value.fget, value.fset, value.fdel
        if isinstance(value, CellType):
            with suppress(ValueError):  # the variable has no value yet
                return [value.cell_contents]
            return []
        if hasattr(value, "__wrapped__") and _is_library(type(value).__module__):
            return _wrapper_parts(value)
        return self._pickled_parts(value)

    def _pickled_parts(self, value: Any) -> Any:
        reducer = copyreg.dispatch_table.get(type(value))
        try:
            parts = reducer(value) if reducer else value.__reduce_ex__(PICKLE_PROTOCOL)
        except Exception as error:  # each library refuses with an error of its own
            if self._strict:
                kind = type(value).__name__
                raise TypeError(f"An argument holds a {kind}, which cannot be pickled.") from error
            return [type(value)]
        if isinstance(parts, str):
            return getattr(value, "__module__", None), parts
        return [list(part) if isinstance(part, Iterator) else part for part in parts]


def _wrapper_parts(wrapper: Any) -> Any:
    """Return what a decorator such as numba's was given, without what it has compiled or cached."""
    state = getattr(wrapper, "__dict__", {})
    parts = (part for name, part in state.items() if name != "__annotate__")
    functions = [part for part in parts if isinstance(part, FunctionType)]
    return wrapper.__wrapped__, functions, sorted(state.get("targetoptions", {}).items())


def _contents(definition: Definition) -> Any:
    """Return all that decides what a function, class or module does."""
    if isinstance(definition, ModuleType):
        if _is_library(definition.__name__):
            return _library_name(definition.__name__)
        return sorted(item for item in vars(definition).items() if not item[0].startswith("__"))
    name = definition.__qualname__
    if _belongs_to_library(definition):
        return _library_name(definition.__module__), name
    if isinstance(definition, type):
        attributes = [
            item for item in vars(definition).items() if item[0] not in IGNORED_ATTRIBUTES
        ]
        return name, definition.__bases__, sorted(attributes)
    return name, _function_contents(definition)


def _belongs_to_library(definition: FunctionType | type) -> bool:
    """Tell a library's own definitions from those that it made around the user's code."""
    module = definition.__module__ or ""
    if not _is_library(module):
        return False
    if isinstance(definition, type):
        listed = getattr(sys.modules.get(module), definition.__name__, None)
        return listed is definition or module == "builtins"
    written_in = definition.__globals__.get("__name__", "")  # `functools.wraps` changes `module`
    return _is_library(written_in) and "<locals>" not in definition.__qualname__


def _function_contents(function: FunctionType) -> Any:
    reading = read_code(function.__code__)
    bound = (function.__defaults__, function.__kwdefaults__, function.__closure__, vars(function))
    scope = function.__globals__
    if _is_library(scope.get("__name__", "")):  # a library's wrapper around the user's function
        return reading.text, bound
    named = [_look_up(_global(scope, name), rest) for name, *rest in reading.names if name in scope]
    imported = [_imported(statement, scope.get("__package__")) for statement in reading.imports]
    return reading.text, bound, named, imported


def _look_up(value: Any, attributes: list[str]) -> Any:
    """Narrow ``module.name`` to that name, so that the rest of the module does not count."""
    for attribute in attributes:
        if type(value) is list and attribute == "append":  # a log that is written, and not read
            return None
        if not isinstance(value, ModuleType) or _is_library(value.__name__):
            break
        value = getattr(value, attribute, None)
    return value


def _global(scope: dict[str, Any], name: str) -> Any:
    """Bind a lazy import as its first use would, since workers cannot be sent an unbound one."""
    value = _resolved(scope[name])
    if value is not None:
        scope[name] = value
    return value


def _resolved(value: Any) -> Any:
    """Return what a lazy import stands for, so that it counts the same before and after use."""
    if type(value) is not LazyImportType:
        return value
    try:
        return value.resolve()
    except ImportError:  # an optional package
        return None


def _imported(statement: Import, package: str | None) -> Any:
    """Return what an import inside a function gives, without importing any library."""
    name = resolve_name(statement.module, package)
    if _is_library(name):
        return _library_name(name)
    try:
        module = import_module(name)
        __import__(name, fromlist=statement.names)  # some of the names may be submodules
    except ImportError:  # an optional package
        return None
    return [getattr(module, member, None) for member in statement.names] or module


def _is_library(module: str) -> bool:
    """Tell Python's own and installed modules from pwcore's and the user's."""
    package = module.partition(".")[0]
    if package in ("pwcore", "__main__", ""):
        return module == CACHE_MODULE
    return _is_installed(package)


@cache
def _is_installed(package: str) -> bool:
    loaded = sys.modules.get(package)
    spec = find_spec(package) if loaded is None else loaded.__spec__
    if spec is None:
        return False
    if spec.origin in ("built-in", "frozen"):
        return True
    place = Path(spec.origin or next(iter(spec.submodule_search_locations or []), ""))
    in_python = place.is_relative_to(sysconfig.get_path("stdlib"))
    return in_python or not {"site-packages", "dist-packages"}.isdisjoint(place.parts)


@cache
def _library_name(module: str) -> str:
    """Return a library's module with the version of the distribution that provides it."""
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names or module == CACHE_MODULE:
        return module
    return f"{module} {_versions(package)}"


@cache
def _versions(package: str) -> list[str]:
    with suppress(metadata.PackageNotFoundError):
        return [metadata.version("scikit-learn" if package == "sklearn" else package)]
    # Slow, so left for the few packages whose distribution has another name.
    return sorted(map(metadata.version, metadata.packages_distributions().get(package, [])))


def _hash(data: bytes) -> str:
    return sha256(data).hexdigest()
