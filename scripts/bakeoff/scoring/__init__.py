"""Each cell as production would have had it, and the statistics of many. Numbers only."""
