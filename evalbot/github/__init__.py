"""The Action: what each GitHub event calls for, and how the result gets back to GitHub."""
