"""What tokens cost: the config's `prices`, or else the list prices that come with genai-prices."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

from evalbot.config.schema import Config, Price
from evalbot.core.verdicts import TokenCount, Tokens
from evalbot.llm.endpoints import Endpoint

_MILLION = 1_000_000
# A run's total would reach the dearer tier for very long prompts, so rates are taken from a short call.
_SHORT_CALL = 1000


def cost_of(tokens: Tokens, config: Config, environ: Mapping[str, str] = os.environ) -> float | None:
    """The dollars that the tokens cost. None unless every model that was used has a price."""
    if not tokens:
        return None
    dollars = 0.0
    for model, count in tokens.items():
        # A server that reports no usage is not thereby free.
        if not count.prompt:
            return None
        price = config.prices.get(model) or list_price(model, _address_of(model, config, environ))
        if price is None:
            return None
        dollars += _dollars(count, price)
    return dollars


def saved_by_caching(tokens: Tokens, config: Config, environ: Mapping[str, str]) -> float | None:
    """How much more the same tokens cost at the ordinary rate. None if the providers cached nothing."""
    uncached = {model: TokenCount(count.prompt, count.completion) for model, count in tokens.items()}
    if uncached == tokens:
        return None
    cost = cost_of(tokens, config, environ)
    ordinary_cost = cost_of(uncached, config, environ)
    if cost is None or ordinary_cost is None:
        return None
    return ordinary_cost - cost


@cache
def list_price(model: str, address: str) -> Price | None:
    """The price at that address. Behind a gateway, it is that of the model's maker."""
    for provider in (address, None):
        with suppress(LookupError):
            return Price(
                input=_rate(model, provider, "input_tokens"),
                output=_rate(model, provider, "output_tokens"),
                cache_read=_rate(model, provider, "input_tokens", "cache_read_tokens"),
                cache_write=_rate(model, provider, "input_tokens", "cache_write_tokens"),
            )
    return None


def _rate(model: str, provider: str | None, *counts: str) -> float:
    """Dollars for a million of the tokens that genai-prices counts under all these names."""
    from genai_prices import Usage, calc_price

    usage = Usage(**dict.fromkeys(counts, _SHORT_CALL))
    calculation = calc_price(usage, model, provider_api_url=provider)
    return float((calculation.input_price + calculation.output_price) * _MILLION / _SHORT_CALL)


def _dollars(count: TokenCount, price: Price) -> float:
    read_rate = price.input if price.cache_read is None else price.cache_read
    write_rate = price.input if price.cache_write is None else price.cache_write
    uncached = count.prompt - count.cache_read - count.cache_write
    for_input = uncached * price.input + count.cache_read * read_rate + count.cache_write * write_rate
    return (for_input + count.completion * price.output) / _MILLION


def _address_of(model: str, config: Config, environ: Mapping[str, str]) -> str:
    name = None
    for judge in config.judges.values():
        if judge.rubric_file and (judge.own_model or config.model) == model:
            name = judge.own_endpoint
    return Endpoint.serving(model, name, environ).base_url
