"""The torch networks: definitions only."""
