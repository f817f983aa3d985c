"""What evalbot keeps between runs: the committed record, and the cache of answers."""
