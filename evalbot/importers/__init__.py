"""What teams already log, as traces."""

from evalbot.importers.source import Skipped, SourceTrace
from evalbot.importers.stream import stream_traces

__all__ = ["Skipped", "SourceTrace", "stream_traces"]
