"""What the nodes share, using only what Humble's rclpy has too."""
