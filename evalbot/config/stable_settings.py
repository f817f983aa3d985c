"""Keeps an acceptance code that covers the whole config from moving when evalbot gains a key."""

from typing import Any

# The keys that version 0.3.0 had, at any depth. This list never changes.
_FIRST_KEYS = frozenset(
    """
    model limits case quote self_accept group prices judges input output
    failure severity false_alarm_severity gate budget missed false_alarms waivers max_rate
    golden id label field fail pass_ reference show
    prompt params examples leave_out endpoint repeats response_format scale cut
    verdict reasoning python stages judge min_confidence
    rule must_match must_not_match min_length max_length json_schema must_call must_not_call
    arguments equal call_order max_calls expected_calls
    """.split()  # noqa: SIM905 - easier to read than quoted words
)


def without_later_defaults(settings: dict[str, Any], not_default: dict[str, Any]) -> dict[str, Any]:
    """The settings, without each key that was added after 0.3.0 and is at its default.

    `not_default` holds the same settings with every default left out.
    """
    kept = {}
    for key, value in settings.items():
        if key not in _FIRST_KEYS and key not in not_default:
            continue
        if isinstance(value, dict):
            value = without_later_defaults(value, not_default.get(key, {}))
        kept[key] = value
    return kept
