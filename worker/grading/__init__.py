"""Compares answers with each other and with the gold ones."""
