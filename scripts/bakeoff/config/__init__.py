"""What the user wrote, parsed into frozen records: config, lanes, cases and the matrix."""
