"""One module for each kind of value: how to recognise it, and how to make up another of the same shape."""
