"""The sample table, what fills it and what checks it."""
