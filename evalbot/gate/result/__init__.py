"""The typed parts of the gate's result. `gate` holds the whole."""
