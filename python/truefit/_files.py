"""Writing a file whole or not at all."""

import os
import shutil
from pathlib import Path


def write_whole(path: Path, contents: bytes) -> None:
    """Replace the file at `path`, or at the end of its links, keeping its permissions."""
    if path.exists() and not path.is_file():
        # A pipe or a device cannot be replaced, and a directory gives its own error.
        path.write_bytes(contents)
        return
    target = path.resolve()
    draft = target.with_name(f".truefit-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
