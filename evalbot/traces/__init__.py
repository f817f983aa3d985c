"""Traces: what a judge reads, and what people said of it."""
