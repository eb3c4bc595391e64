"""The versions of the software that can change a result."""

import platform
from importlib.metadata import version


def package_versions() -> dict[str, str]:
    names = ("cobeam", "torch", "transformers", "tokenizers")
    return {"python": platform.python_version(), **{name: version(name) for name in names}}
