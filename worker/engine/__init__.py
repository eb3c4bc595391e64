"""Runs local models for many problems at once, computing shared text once."""
