"""Published figures beside ours. `python -m benchmarks.replication` writes docs/replication.md."""
