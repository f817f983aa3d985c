"""Asking a model through Chat Completions."""
