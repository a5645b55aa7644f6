"""Blind review without the web: what is shown, what is hidden, and how marks come back."""
