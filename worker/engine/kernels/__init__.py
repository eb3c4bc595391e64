"""Compiled loops: Numba's for a CPU, and Triton's for a GPU. Each is imported on first use."""
