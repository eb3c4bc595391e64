"""Where whole-trace methods get their traces: from a model, or from a stored run."""
