"""Which Deixis this is."""

import hashlib
from functools import cache
from pathlib import Path

VERSION = "0.2.0"


@cache
def build(*parts: str) -> str:
    """The version with a digest of the package's code, such as "0.2.0+1f3a9c04". It tells two checkouts apart.

    Args:
        parts: Glob patterns for the only files that count. Without them, all the code and the prompts do.
    """
    package, digest = Path(__file__).parent, hashlib.sha256()
    paths = [path for pattern in parts or ("**/*.py", "prompts/*.j*") for path in package.glob(pattern)]
    for path in sorted(paths, key=Path.as_posix):
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return f"{VERSION}+{digest.hexdigest()[:8]}"
