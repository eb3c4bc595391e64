"""Shorthands for the migrations' columns."""

from typing import Any

import sqlalchemy as sa


def required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def owned_by(owner: str, table: str) -> list[sa.schema.SchemaItem]:
    column = f"{owner}_id"
    name = f"fk_{table}_{column}"
    key = sa.ForeignKeyConstraint([column], [f"{owner}s.id"], name=name, ondelete="CASCADE")
    return [*required(sa.Integer, column), key]
