"""What teams already log, as traces."""

from evalbot.traces.importers.source import Skipped, SourceTrace
from evalbot.traces.importers.stream import stream_to_store, stream_traces, traces_in_json

__all__ = ["Skipped", "SourceTrace", "stream_to_store", "stream_traces", "traces_in_json"]
