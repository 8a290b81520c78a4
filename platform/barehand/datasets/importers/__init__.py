"""Public sets and labelled photos, into the sample table."""
