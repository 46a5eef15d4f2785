"""Changing a folder of outputs all at once, without touching anybody else's files.

New files are drafted beside the folder, with a manifest of their hashes. One rename commits the
draft; its files are then moved in, the manifest last. A commit cut short by a kill is finished by the
next command that opens the folder, and a draft is thrown away.
"""

import errno
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from prsladder.errors import InputError, PrsladderError, warn
from prsladder.locks import file_lock

MANIFEST = "manifest.json"
NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
REFUSED = {
    errno.EACCES,
    errno.EPERM,
    errno.EROFS,
    errno.EEXIST,
    errno.ENOTDIR,
    errno.EISDIR,
    errno.ENAMETOOLONG,
}


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def json_text(content: Any) -> str:
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turn a full disk or a refused write into one message."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM | REFUSED:
            raise
        message = f"Cannot write to '{folder}' ({error.strerror})."
        if error.errno in NO_ROOM:
            raise PrsladderError(f"{message} Free some space. Any earlier release is unchanged.") from error
        raise InputError(f"{message} Choose a folder that you can write to.") from error


def require_writable(folder: Path, names: Iterable[str] = ()) -> None:
    """Fail unless the files of the folder's manifest, and those of `names`, can be replaced."""
    places = {
        folder / part for name in [MANIFEST, *names, *(_listed(folder) or ())] for part in Path(name).parents
    }
    for place in sorted(filter(os.path.lexists, places)):
        with writing_to(place):
            if not (place.is_dir() and os.access(place, os.W_OK | os.X_OK)):
                code = errno.EACCES if place.is_dir() else errno.ENOTDIR
                raise OSError(code, os.strerror(code))


def write_new(texts: Mapping[Path, str]) -> None:
    """Write files, unless one of them would replace a file that holds something else."""
    for path, text in texts.items():
        with writing_to(path.parent):
            if path.exists() and path.read_bytes() != text.encode():
                raise InputError(
                    f"'{path}' exists already. Move it away, or choose another place with --out."
                )
    for path, text in texts.items():
        with writing_to(path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = _beside(path, "draft")
            try:
                draft.write_bytes(text.encode())
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)


@contextmanager
def removed_if_empty(folder: Path) -> Iterator[None]:
    """Work that fails before it has written anything leaves none of the folders that it made."""
    new = [path for path in (folder, *folder.parents) if not os.access(path, os.F_OK)]
    try:
        yield
    finally:
        for path in new:
            with suppress(OSError):
                path.rmdir()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait until nobody else is changing `folder`."""
    with writing_to(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        waiting = f"Waiting for another command that is writing to '{folder.name}'."
        with file_lock(_beside(folder, "lock"), waiting):
            yield


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """An empty folder whose files go into `folder` if the block ends well and has written a manifest."""
    draft = _beside(folder, "draft")
    with locked(folder):
        finish_commit(folder)
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
            if (draft / MANIFEST).exists() and not os.path.lexists(folder):
                draft.rename(folder)  # there is nothing to keep or to replace
                return
            require_writable(folder, files_in(draft))  # a commit that began must be able to end
            for name in files_in(draft):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
            draft.rename(_beside(folder, "commit"))
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        finish_commit(folder)


def write_texts(folder: Path, texts: Mapping[str, str]) -> None:
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def write_manifest(draft: Path, manifest: Mapping[str, Any], kept: Mapping[str, str] | None = None) -> None:
    """List the draft's files, and the `kept` ones that stay as they are, with their hashes."""
    hashes = dict(kept or {}) | {name: file_hash(draft / name) for name in files_in(draft)}
    write_texts(draft, {MANIFEST: json_text({**manifest, "files": dict(sorted(hashes.items()))})})


def remove_outputs(folder: Path) -> None:
    """Delete what prsladder wrote in `folder`, and the folder if that empties it."""
    if (folder / MANIFEST).exists():
        with drafting(folder) as draft:
            write_manifest(draft, {})
        (folder / MANIFEST).unlink()
        with suppress(OSError):
            folder.rmdir()


def finish_commit(folder: Path) -> None:
    commit = _beside(folder, "commit")
    if not commit.exists():
        return
    with locked(folder):
        if (commit / MANIFEST).exists():
            _move_in(commit, folder)
        shutil.rmtree(commit, ignore_errors=True)


def _move_in(commit: Path, folder: Path) -> None:
    old, new = _listed(folder), _listed(commit) or {}
    if old is None:
        _remove(folder, MANIFEST, None)
    for name in (old or {}).keys() - new.keys():
        _remove(folder, name, (old or {})[name])
    for name in new:
        if (commit / name).exists():
            _remove(folder, name, (old or {}).get(name), new[name])
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (commit / name).replace(folder / name)
    (commit / MANIFEST).replace(folder / MANIFEST)
    for parent in {(folder / name).parent for name in old or {}} - {folder}:
        with suppress(OSError):  # only an emptied folder goes
            parent.rmdir()


def _remove(folder: Path, name: str, *our_hashes: str | None) -> None:
    """Delete a file that prsladder wrote. One that somebody wrote or edited is moved aside."""
    path = folder / name
    if not path.exists():
        return
    found = file_hash(path) if path.is_file() else "folder"
    if found in our_hashes:
        path.unlink()
        return
    kept = folder.with_name(f"{folder.name}-kept") / f"{found[:8]}-{path.name}"
    kept.parent.mkdir(exist_ok=True)
    path.replace(kept)
    warn(f"'{name}' was not as prsladder wrote it. It is kept as '{kept.parent.name}/{kept.name}'.")


def _listed(folder: Path) -> dict[str, str] | None:
    """The hashes in a folder's manifest, of the files that lie inside it. None if it has no sound one."""
    try:
        files = json.loads((folder / MANIFEST).read_bytes())["files"]
        return {
            name: digest for name, digest in files.items() if (folder / name).resolve().is_relative_to(folder)
        }
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


def _beside(folder: Path, purpose: str) -> Path:
    return folder.with_name(f".{folder.name}.{purpose}")
