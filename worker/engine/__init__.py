"""Runs local models for many problems at once, computing shared text once."""

import os
from pathlib import Path

# Weights stream faster from huge pages. torch reads this when it first allocates.
if Path("/sys/kernel/mm/transparent_hugepage").exists():
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
