"""What can be found out for free: lint, proofs and the plan."""
