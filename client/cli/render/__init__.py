"""Draws what the commands print."""
