"""The error that a provider or a proxy sends in place of a reply."""

from typing import Any

from evalbot.traces.fields import is_blank
from evalbot.traces.trace import Fields
from evalbot.traces.values import as_object, as_string, by_plain_key, first, literal, plain_keys

# What may stand beside the error. With any other key, the object is somebody's own data.
_ABOUT_AN_ERROR = frozenset(
    {"error", "errormessage", "errortype", "errorcode", "message", "detail", "details", "param", "code"}
    | {"type", "object", "status", "statuscode", "statustext", "headers", "success", "ok", "stacktrace"}
    | {"id", "requestid", "userid", "model", "provider", "created", "timestamp", "responsemetadata"}
)
# An error has at least one of these keys.
_SIGNS_OF_AN_ERROR = frozenset({"error", "errormessage", "statuscode", "object", "type"})
_FIRST_FAILING_STATUS = 400
_UNEXPLAINED = "The source reports an error and gives no message."


def error_in(response: Any) -> str:
    """The message of a response that is an error and holds no reply. Blank for any other value."""
    value = literal(response)
    if isinstance(value, list) and len(value) == 1:
        value = value[0]  # Gemini's streaming endpoint wraps its error in a list.
    if not isinstance(value, dict):
        return ""
    if _SIGNS_OF_AN_ERROR.isdisjoint(plain_keys(value)):
        return ""
    fields = by_plain_key(value)
    if fields.get("object") == "response" and not fields.get("output"):
        return error_message(fields.get("error"))
    if _has_failing_status(fields):
        body = literal(first(fields, "body", "content", "text", "data"))
        return error_in(body) or error_message(body or first(fields, "error", "message", "detail") or True)
    filled_keys = {key for key, item in fields.items() if not is_blank(item)}
    if not filled_keys <= _ABOUT_AN_ERROR:
        return ""
    if fields.get("object") == "error" or as_string(fields.get("type")).endswith("Exception"):
        return error_message(fields)
    error = first(fields, "error", "errormessage")
    if error is True:
        return error_message(fields.get("message") or True)
    return error_message(error)


def provider_error_in(output: Any) -> str:
    """As `error_in`, for a product's own output, where `{"error": "No such order"}` may be its reply."""
    if isinstance(output, str) and "error" not in output[:40]:
        return ""
    error = as_object(literal(output)).get("error")
    if "message" not in as_object(error):
        return ""
    return error_in(output)


def error_message(error: Any) -> str:
    """An error as text, whether it was logged as text, as an object or as `true`. Blank for no error."""
    if not error:
        return ""
    if error is True:
        return _UNEXPLAINED
    fields = by_plain_key(error)
    if isinstance(fields.get("error"), dict):
        return error_message(fields["error"])
    return as_string(first(fields, "message", "errormessage", "detail", "error") or error)


def failure_fields(error: str) -> Fields:
    """The fields of a trace whose run failed with this error. Empty for no error."""
    if not error:
        return {}
    return {"error": error, "unfinished": True}


def _has_failing_status(fields: Fields) -> bool:
    status = fields.get("statuscode")
    return isinstance(status, int) and status >= _FIRST_FAILING_STATUS
