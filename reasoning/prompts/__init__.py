"""Built-in prompts, one text file each."""
