"""`evalbot review`: a local page on which people label traces, straight into their files.

`server` calls a `TraceStore`, which saves changes and keeps a `TraceSnapshot` of the files. `overview`,
`trace_view` and `modes` read a snapshot, and decide all that the page may know.
"""
