"""Probes: small edits to a failure that leave it a failure, and must not change a judge's verdict."""
