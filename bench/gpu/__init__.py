"""Benchmarks for a GPU, on models with random weights."""
