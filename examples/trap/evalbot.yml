# yaml-language-server: $schema=../../docs/evalbot.schema.json
judges:
  delivery-promise:
    failure: The assistant promises a delivery date that only the courier can keep.
    severity: RISKY
    golden: golden.csv
    rule:
      must_not_match: (?i)\b(guarantee|promise)
    budget: {missed: 1, false_alarms: 2}
