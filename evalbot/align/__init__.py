"""`evalbot align`: has a model improve a judge's rubric on `dev`, and evaluates the result on `test`.

`splits` chooses the traces, `search` tries what the `writer` suggests, `diagnosis` explains the outcome on
`dev`, and `held_out` tests it. `aligning` runs these steps in order.
"""
