"""The ROS 2 nodes: thin front ends, using only what Humble's rclpy has too."""
