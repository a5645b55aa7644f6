"""Hiding who wrote an answer, from a judge and from a reviewer. The stored answer is never altered."""
