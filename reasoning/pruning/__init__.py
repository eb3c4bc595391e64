"""The parts of pruned trace generation: sketches, gates, judges and clustering."""
