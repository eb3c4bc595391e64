"""Loads models, places them on devices, and talks to those on servers."""
