"""The loopback pages: blind review and the live dashboard."""
