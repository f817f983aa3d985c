"""The bot. It has secrets and a write token, so a pull request's files are only ever data to it."""
