"""The gate: pure functions from evidence to a result. Nothing here reads a file or calls a model."""
