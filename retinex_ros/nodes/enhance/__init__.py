"""enhance_node."""
