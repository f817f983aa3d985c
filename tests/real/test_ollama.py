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
