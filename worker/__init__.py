"""Holds the models and works through the queue."""
