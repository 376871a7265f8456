"""Which Deixis this is."""

import hashlib
from functools import cache
from pathlib import Path

VERSION = "0.2.0"


@cache
def build() -> str:
    """The version with a digest of the package's code, such as "0.2.0+1f3a9c04". It tells two checkouts apart."""
    package, digest = Path(__file__).parent, hashlib.sha256()
    for path in sorted([*package.rglob("*.py"), *package.glob("prompts/*.j*")], key=Path.as_posix):
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return f"{VERSION}+{digest.hexdigest()[:8]}"
