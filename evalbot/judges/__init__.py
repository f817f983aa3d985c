"""The ways in which a judge decides, one module a way."""
