"""A loopback server between an agent and its provider. It holds the key and records every request."""
