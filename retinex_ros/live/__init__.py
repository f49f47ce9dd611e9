"""The one per-frame path."""
