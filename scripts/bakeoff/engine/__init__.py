"""What the rules call: run, check, receipt and judge."""
