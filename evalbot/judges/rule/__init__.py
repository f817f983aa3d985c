"""The `rule` judge: `reading` finds replies and calls, `patterns`, `calls` and `schema` check them."""
