"""`evalbot init`, and the workflows that it writes."""
