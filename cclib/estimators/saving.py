"""A saved model: one JSON file and one safetensors file, written whole and read with checks."""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import safetensors.numpy
import torch
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from cclib.models.scorers import Arrays

FORMAT = "cclib-link-predictor"
FORMAT_VERSION = 2
DESCRIPTION, ARRAYS = "model.json", "arrays.safetensors"
_MARKS = {
    "meta_training": "MetaLinkPredictor",
    "embedding": "GraphEmbedder",
    "molecules": "MoleculeGenerator",
}


_ADVICE = {
    "LinkPredictor": "it is fitted to one graph. Use LinkPredictor.load.",
    "MetaLinkPredictor": "it is meta-trained, and not yet adapted to a graph. "
    "Open it with cclib.MetaLinkPredictor.load, and call adapt.",
    "GraphEmbedder": "it gives codes to whole graphs. Open it with cclib.GraphEmbedder.load.",
    "MoleculeGenerator": "it makes molecules. "
    "Open it with cclib.MoleculeGenerator.load, or cclib generate --load.",
}

State = tuple[dict[str, Any], dict[str, np.ndarray]]  # JSON values, and named arrays

_SPARSE_PARTS = ("data", "indices", "indptr")


class Saveable(ABC):
    """Gives an estimator ``save`` and ``load``, given that it can give and take its own state."""

    _saved_as: ClassVar[str]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the fitted model to a folder, as JSON and safetensors, whole or not at all.

        Raises:
            FileExistsError: If the folder holds anything but an earlier model of this class.
            ValueError: If a node's name is not a string, an integer or a tuple of them.
        """
        check_is_fitted(self)
        write_folder(folder, *self._get_state())

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """Return a saved model. It needs neither its training data nor a GPU.

        Raises:
            FileNotFoundError: If the folder, or one of its two files, is missing.
            ValueError: If a file was truncated or altered, or is from a newer release.
        """
        with opened(folder, cls._saved_as) as (description, arrays):
            estimator = cls(**description["settings"])  # any that it lacks take their defaults
            estimator._set_state(description, arrays)
        return estimator

    @abstractmethod
    def _get_state(self) -> State:
        """Return all that the fit left, with its ``settings`` among the JSON values."""

    @abstractmethod
    def _set_state(self, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        """Undo `_get_state`."""


class OwnModelError(ValueError):
    """A saved model needs a class of the reader's own, which is missing or has changed."""


@contextlib.contextmanager
def opened(folder: str | os.PathLike[str], kind: str) -> Iterator[State]:
    """Give the state that the class ``kind`` saved, and explain any failure to rebuild from it."""
    description, arrays = read_folder(folder)
    if (found := kind_of(description)) != kind:
        raise ValueError(f"Cannot load {folder}: {_ADVICE[found]}")
    try:
        yield description, arrays
    except OwnModelError as error:
        raise ValueError(f"Cannot load {folder}: {error}") from error
    except (KeyError, RuntimeError, TypeError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise ValueError(
            f"Cannot load {folder}: it seems to be from a newer release of cclib ({reason})."
        ) from error


def kind_of(description: dict[str, Any]) -> str:
    """Return the name of the class that saved a model."""
    return next((name for key, name in _MARKS.items() if key in description), "LinkPredictor")


def check_target(folder: str | os.PathLike[str], kind: str) -> Path:
    """Return the full path if the class ``kind`` may save there, and raise an OSError if not."""
    target = Path(os.path.realpath(Path(folder).expanduser()))
    refusal = f"Cannot save to {folder}:"
    if target.is_dir():
        held = {path.name: path for path in sorted(target.iterdir())}
        if held and (obstacle := _why_not_replace(target / DESCRIPTION, kind)):
            raise FileExistsError(f"{refusal} {obstacle}.")
        for name, path in held.items():
            if name not in (DESCRIPTION, ARRAYS) or not path.is_file():
                raise FileExistsError(f"{refusal} it holds {name!r}, which is no part of a model.")
        if target == Path.cwd() or target.is_mount():
            raise OSError(f"{refusal} that folder cannot be replaced. Name a new one inside it.")
    parent = next(path for path in target.parents if path.exists())
    for path in [parent, target] if target.exists() else [parent]:
        if not path.is_dir():
            raise FileExistsError(f"{refusal} {path} is a file, not a folder.")
        if not os.access(path, os.W_OK | os.X_OK):
            raise PermissionError(f"{refusal} {path} is not writable.")
    return target


def write_folder(
    folder: str | os.PathLike[str], description: dict[str, Any], arrays: dict[str, np.ndarray]
) -> None:
    """Write both files beside the folder, and only then put them in its place."""
    kind = kind_of(description)
    target = check_target(folder, kind)
    packed = safetensors.numpy.save({key: np.asarray(a, order="C") for key, a in arrays.items()})
    header = {"format": FORMAT, "format_version": FORMAT_VERSION}
    whole = header | description | {"arrays_sha256": hashlib.sha256(packed).hexdigest()}
    text = json.dumps(whole | {"sha256": _checksum(whole)}, indent=1) + "\n"

    target.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=".cclib-saving-", dir=target.parent))
    new, earlier = staging / "new", staging / "earlier"
    try:
        new.mkdir()
        _write_to_disk(new / ARRAYS, packed)
        _write_to_disk(new / DESCRIPTION, text.encode())
        if check_target(target, kind).exists():  # again, since writing takes time
            shutil.copymode(target, new)
            target.rename(earlier)
        new.rename(target)
    finally:
        if earlier.exists() and new.exists():
            earlier.rename(target)  # should this fail too, the earlier model stays in staging
        shutil.rmtree(staging, ignore_errors=True)


def read_folder(folder: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return what `write_folder` was given, or raise if either file has changed since."""
    source = Path(folder).expanduser()
    refusal = f"Cannot load {folder}:"
    if not source.is_dir():
        raise FileNotFoundError(f"{refusal} there is no such folder.")
    if not (source / DESCRIPTION).is_file():
        raise FileNotFoundError(f"{refusal} it is not a saved model, as it has no {DESCRIPTION}.")
    description = _read_description(source / DESCRIPTION)
    if description is None:
        raise ValueError(f"{refusal} {DESCRIPTION} is truncated, damaged or not a cclib model's.")
    if _is_newer(description):
        raise ValueError(
            f"{refusal} its format version, {description['format_version']}, is newer than this "
            f"release reads ({FORMAT_VERSION}). Upgrade cclib."
        )
    if description.pop("sha256", None) != _checksum(description):
        raise ValueError(f"{refusal} {DESCRIPTION} was altered or damaged after it was saved.")
    if not (source / ARRAYS).is_file():
        raise FileNotFoundError(f"{refusal} {ARRAYS} is missing.")
    packed = (source / ARRAYS).read_bytes()
    if hashlib.sha256(packed).hexdigest() != description.get("arrays_sha256"):
        raise ValueError(f"{refusal} {ARRAYS} is truncated, damaged or from another model.")
    return description, safetensors.numpy.load(packed)


def _why_not_replace(path: Path, kind: str) -> str | None:
    earlier = _read_description(path) if path.is_file() else None
    if earlier is None:
        return "it is neither empty nor a saved model"
    if _is_newer(earlier):  # its kind may be one that this release does not know
        return "it holds a model from a newer release of cclib. Name another folder"
    if kind_of(earlier) != kind:
        return f"it holds a {kind_of(earlier)}, which a {kind} may not replace. Name another folder"
    return None


def _is_newer(description: dict[str, Any]) -> bool:
    version = description.get("format_version")
    return isinstance(version, int) and version > FORMAT_VERSION


def _read_description(path: Path) -> dict[str, Any] | None:
    try:
        parsed = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) and parsed.get("format") == FORMAT else None


def _checksum(description: dict[str, Any]) -> str:
    """Hash the values, not the text, so that a change of line ends does no harm."""
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()


def _write_to_disk(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def into_group(group: str, arrays: Arrays) -> dict[str, np.ndarray]:
    """Name each array ``group/name``, and each part of a sparse one ``group/name:part``."""
    flat = {}
    for name, array in arrays.items():
        if isinstance(array, np.ndarray):
            flat[f"{group}/{name}"] = array
        else:
            flat |= {f"{group}/{name}:{part}": getattr(array, part) for part in _SPARSE_PARTS}
            flat[f"{group}/{name}:shape"] = np.array(array.shape)
    return flat


def out_of_group(group: str, flat: dict[str, np.ndarray]) -> Arrays:
    arrays: Arrays = {}
    for key in sorted(key for key in flat if key.startswith(f"{group}/")):
        name, _, part = key.removeprefix(f"{group}/").partition(":")
        if not part:
            arrays[name] = flat[key]
        elif part == "shape":
            parts = tuple(flat[f"{group}/{name}:{part}"] for part in _SPARSE_PARTS)
            arrays[name] = matrix = sparse.csr_array(parts, shape=tuple(flat[key]))
            matrix.check_format()  # SciPy's products trust the indices
    return arrays


def weights_of(module: torch.nn.Module) -> dict[str, np.ndarray]:
    weights = module.state_dict()
    return into_group("module", {key: weight.numpy(force=True) for key, weight in weights.items()})


def load_weights(module: torch.nn.Module, flat: dict[str, np.ndarray]) -> None:
    weights = out_of_group("module", flat)
    module.load_state_dict({key: torch.tensor(weight) for key, weight in weights.items()})


def plain_settings(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: _plain_setting(value) for key, value in settings.items()}


def portable_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings of a model that will compute again, perhaps where there is no GPU."""
    plain = plain_settings(settings)
    return plain | {"device": "cpu" if plain["device"] == "cpu" else "auto"}


def _plain_setting(value: Any) -> Any:
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None  # it has moved on since the fit, so it could not repeat it
    if isinstance(value, torch.device):
        return str(value)
    return value.tolist() if isinstance(value, np.generic | np.ndarray | torch.Tensor) else value


def plain_name(name: Hashable) -> Any:
    if isinstance(name, np.integer | np.str_):
        return name.item()
    if type(name) is tuple:
        return [plain_name(part) for part in name]
    if type(name) in (str, int):
        return name
    raise ValueError(
        f"Cannot save the node name {name!r}, of type {type(name).__name__}: "
        "names must be strings, integers or tuples of them. Relabel the nodes."
    )


def hashable_name(name: Any) -> Hashable:
    return tuple(map(hashable_name, name)) if isinstance(name, list) else name
