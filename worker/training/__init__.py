"""Trains judges on stored traces, and measures them."""
