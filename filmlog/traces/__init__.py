"""Reads other systems' runs as logs: OpenTelemetry spans and ATIF trajectories.

Spans pass through `wrappers`, which finds them in the file; `dialects`, `counts` and `messages`,
which read their attributes; `span_tree`, which decides which are model calls; and
`otel`, which makes events of them. `atif` does all of that for a trajectory. Both use `usage` to
price and `builder` to write.
"""
