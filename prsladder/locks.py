"""A lock between processes, also on the network file systems of clusters, which often refuse ``flock``."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from prsladder.errors import short, warn

_NO_FLOCK = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL, errno.EPERM}
_NO_FLOCK |= {524}  # the kernel's own ENOTSUPP, which Lustre and GPFS pass on


@contextmanager
def file_lock(path: Path, waiting: str) -> Iterator[None]:
    """Hold the lock at `path`. `waiting` is the warning that says why this takes a while. Calls may nest."""
    lock: BaseFileLock = FileLock(path, is_singleton=True, fallback_to_soft=False)
    try:
        _acquire(lock, waiting)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
        path.unlink(missing_ok=True)
        # The file itself is now the lock, so one that a killed job on another computer left has to go by hand.
        marker = path.with_name(f"{path.name}-held")
        lock = SoftFileLock(marker, is_singleton=True)
        _acquire(lock, f"{waiting} If none is running, delete '{short(marker)}'.")
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # whoever waits on the unlinked file sees that, and starts again
                path.unlink()
        lock.release()


def _acquire(lock: BaseFileLock, waiting: str) -> None:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        warn(waiting)
        lock.acquire()
