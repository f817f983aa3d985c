"""Gate pull requests on what LLM judges miss."""
