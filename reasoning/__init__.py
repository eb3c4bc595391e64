"""The methods, their prompts and their trail. Nothing here knows how a model is run."""
