"""One attempt at one problem: its journal, its budget and its costs."""
