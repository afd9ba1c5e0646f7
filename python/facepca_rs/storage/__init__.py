"""Model files: each stage to a record and back. docs/models.md gives the format."""
