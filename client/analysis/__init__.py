"""Compares, verifies and exports stored runs. Nothing here loads a model."""
