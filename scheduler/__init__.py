"""Turns a request for a run into stored jobs and queue messages."""
