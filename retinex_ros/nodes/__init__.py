"""The ROS 2 nodes, a file or a folder each, and the entry points that start them."""
