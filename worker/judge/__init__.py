"""Pair classifiers as judges: running, training and measuring them."""
