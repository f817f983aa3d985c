"""Runs the user's product: its files and cases, its command, and the store of its trials."""
