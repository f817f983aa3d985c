"""Asking a model, through OpenAI's Chat Completions or Anthropic's Messages.

A question goes down these modules, and each adds one thing:

    client       reads the verdict from the reply, and checks that the prompt was not truncated
    retries      tries again after an error, or stops the run; `diagnosis` finds the error's real cause
    scheduler    decides when a call may go out, and counts it
    connection   makes one call through the SDK, with a timeout
    protocols/   write the request and read the response, in one provider's format
"""
