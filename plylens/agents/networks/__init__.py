"""Policy-value networks: their architectures, devices, inference and storage."""
