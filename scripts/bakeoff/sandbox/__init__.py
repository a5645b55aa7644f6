"""Child processes, their confinement, scratch folders and git."""
