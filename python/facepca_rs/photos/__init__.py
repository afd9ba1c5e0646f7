"""From photographs and video to aligned faces and names."""
