"""evalbot.yml: its schema, and the loader that says where it is wrong."""
