"""What the tests share: scripted and tiny models, servers and stored runs."""

from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
