"""An imported conversation in one line for each thing said, called or returned."""

import json

from evalbot.traces.importers import Skipped, stream_to_store
from evalbot.traces.importers.mapping import NO_MAPPING


def outline(messages):
    lines, waiting = [], []
    for message in messages:
        inside = f"{message['agent']}> " if "agent" in message else ""
        content = message["content"]
        if isinstance(content, list):
            content = " ".join(part.get("text") or f"<{part.get('type')}>" for part in content)
        if message["role"] == "tool":
            # Where calls have no ids, results come in their order.
            call = next((call for call in waiting if call[0] == message.get("tool_call_id", "")), None)
            waiting = [each for each in waiting if each is not call]
            lines.append(f"{inside}{call[1] if call else 'tool'} = {content}")
        elif content:
            lines.append(f"{inside}{message['role']}: {content}")
        for call in message.get("tool_calls", []):
            name = call["function"]["name"]
            waiting.append([call["id"], name])
            arguments = json.loads(call["function"]["arguments"]).values()
            lines.append(f"{inside}{name}({', '.join(map(str, arguments))})")
    return lines


def imported(path):
    """The traces that `import` would store. Nothing may be skipped."""
    skipped = []
    traces = []
    for found in stream_to_store([str(path)], (), NO_MAPPING, convert=True, watch=None):
        if isinstance(found, Skipped):
            skipped.append(found)
        else:
            traces.append(found.fields)
    assert skipped == []
    return traces


def imported_rows(folder, rows):
    (folder / "log.json").write_text(json.dumps(rows, indent=1))
    return imported(folder / "log.json")
