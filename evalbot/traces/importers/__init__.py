"""What teams already log, as traces."""

from evalbot.traces.importers.source import Skipped, SourceTrace
from evalbot.traces.importers.stream import stream_traces, traces_in_json

__all__ = ["Skipped", "SourceTrace", "stream_traces", "traces_in_json"]
