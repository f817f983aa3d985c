"""Hashes of JSON data, on which fingerprints and acceptance codes rest."""

import hashlib
import json

# Stored records depend on these exact settings.
_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


def digest(value: object, length: int = 16) -> str:
    """A short hash of JSON data that is the same on every machine, whatever the order of its keys."""
    return hashlib.sha256(_canonical(value).encode()).hexdigest()[:length]
