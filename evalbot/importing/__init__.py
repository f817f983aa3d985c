"""`evalbot import`: redacts the traces that the importers give, and adds the new ones to a file."""
