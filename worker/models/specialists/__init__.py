"""Models that write no solutions: reward models, rankers and fusers."""
