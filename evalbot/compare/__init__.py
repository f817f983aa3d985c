"""`evalbot compare`: tries variants of one judge on the same sample of `dev`, and recommends one.

`variants` turns the options into judges, `sample` asks them, `scoring` ranks them, and `apply` writes the
winner. `experiment` runs these steps in order.
"""
