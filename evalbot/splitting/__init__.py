"""Giving traces their `split`."""
