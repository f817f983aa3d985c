"""The formats in which models are asked. Each loads its SDK only when it is used."""

from evalbot.llm.endpoints import Endpoint
from evalbot.llm.protocols.base import Protocol, loading_certificates


def protocol_of(endpoint: Endpoint) -> Protocol:
    """The protocol that the endpoint speaks."""
    loading_certificates()
    if endpoint.speaks_messages:
        from evalbot.llm.protocols.messages import Messages

        return Messages()
    from evalbot.llm.protocols.chat_completions import ChatCompletions

    return ChatCompletions()
