"""What the Snakefile needs to know: what is out of date, and in which jobs to redo it."""
