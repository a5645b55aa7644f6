"""All history of one or several projects: the scoreboard, and comparisons across rounds and systems."""
