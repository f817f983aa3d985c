"""`evalbot probe`: how many of the failures that a judge catches a small edit can hide from it."""
