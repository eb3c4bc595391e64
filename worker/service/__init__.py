"""Takes jobs from the queue, and holds each from its claim to its commit."""
