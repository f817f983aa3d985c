"""`evalbot review`: a local page on which people label traces, straight into their files.

One rule holds throughout: a label is written only for a question that this rater was asked about this
trace and answered, and no action touches another rater's fields.

`scope` decides what is asked, and of which files. A `TraceStore` saves changes, and keeps a `TraceSnapshot`
of the files. `queues`, `trace_view` and `modes` read a snapshot, and decide all that the page may know.
`server` puts those behind HTTP, and `export` into one file, whose answers `merge` applies.

A *criterion* is what is asked: one judge's failure or, as the *open question*, whether anything is wrong.
A *slot* holds one rater's answer to one criterion on one trace. An *item* is a trace with all its slots.
"""
