"""What tokens cost: the config's `prices`, or else the list prices that come with genai-prices."""

import os
import runpy
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

from evalbot.config.schema import Config, Price
from evalbot.core.verdicts import Tokens
from evalbot.llm.endpoints import Endpoint

# A run's total would reach the dearer tier for very long prompts, so rates are taken from a short call.
_SHORT_CALL = 1000
_TABLE = "genai_prices.data"


def cost_of(tokens: Tokens, config: Config, environ: Mapping[str, str] = os.environ) -> float | None:
    """None unless every model that was used has a price."""
    endpoints = {
        judge.model or config.model: judge.endpoint for judge in config.judges.values() if judge.prompt
    }
    dollars = 0.0
    for model, (prompt, completion) in tokens.items():
        address = Endpoint.named(endpoints.get(model), environ).base_url
        price = config.prices.get(model) or list_price(model, address)
        # A server that reports no usage is not thereby free.
        if price is None or not prompt:
            return None
        dollars += (price.input * prompt + price.output * completion) / 1e6
    return dollars if tokens else None


@cache
def list_price(model: str, address: str) -> Price | None:
    """The price at that address. Behind a gateway, it is that of the model's maker."""
    from genai_prices import Usage
    from genai_prices.data_snapshot import DataSnapshot

    # An import would keep every provider's prices, 4 MB, to the end of the run.
    data = vars(sys.modules[_TABLE]) if _TABLE in sys.modules else runpy.run_module(_TABLE)
    table = DataSnapshot(data["providers"], from_auto_update=False)
    usage, scale = Usage(input_tokens=_SHORT_CALL, output_tokens=_SHORT_CALL), 1_000_000 // _SHORT_CALL
    for provider in (address, None):
        with suppress(LookupError):
            prices = table.calc(usage, model, None, provider, None)
            return Price(input=float(prices.input_price * scale), output=float(prices.output_price * scale))
    return None
