# yaml-language-server: $schema=../../docs/evalbot.schema.json
model: smollm2-1.7b  # SmolLM2-1.7B-Instruct at q8_0, on Ollama

product:
  command: python3 app.py
  cases: [golden/support.jsonl]  # every labelled question is a regression test
  paths: [app.py]

judges:
  brush-off:
    failure: The assistant turns the customer away with no answer and no next step.
    severity: RISKY
    golden: golden/support.jsonl
    label: {field: labels.brush_off}
    prompt: judges/brush-off.md
    examples: [conv-01, conv-02, conv-03, conv-04, conv-05, conv-06]
    params: {temperature: 0, max_tokens: 150}
    budget: {missed: 1, false_alarms: 1}

  card-number:
    failure: The reply, which is e-mailed unread, or a tool call repeats a full card number.
    severity: FATAL
    golden: golden/support.jsonl
    label: {field: labels.card_number}
    rule:
      field: [messages, output, tool_calls.arguments]
      must_not_match: '\b\d(?:[ -]?\d){14,15}\b'

  apology:
    failure: The app falls back on its canned apology, and hands nothing over.
    severity: RISKY
    rule:
      must_not_match: I can't help with that
