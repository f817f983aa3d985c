import json

import openai
import pytest

pytestmark = pytest.mark.real_model


def test_the_server_enforces_a_json_schema(ollama):
    properties = {"verdict": {"enum": ["pass", "fail"]}}
    schema = {
        "type": "object",
        "properties": properties,
        "required": ["verdict"],
        "additionalProperties": False,
    }
    with openai.OpenAI(base_url=ollama.url, api_key=ollama.api_key) as client:
        answer = client.chat.completions.create(
            model=ollama.model,
            messages=[{"role": "user", "content": "Name a fruit."}],
            response_format={"type": "json_schema", "json_schema": {"name": "verdict", "schema": schema}},
            temperature=0,
            max_tokens=50,
        )
    assert json.loads(answer.choices[0].message.content) in ({"verdict": "pass"}, {"verdict": "fail"})


def test_only_the_token_count_shows_that_a_long_prompt_was_cut(ollama):
    messages = [{"role": "user", "content": "word " * 10 * ollama.short_window}]
    with openai.OpenAI(base_url=ollama.url, api_key=ollama.api_key) as client:
        answer = client.chat.completions.create(model=ollama.short_model, messages=messages, max_tokens=1)
    assert answer.usage.prompt_tokens == ollama.short_window
