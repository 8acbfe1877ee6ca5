"""The frozen networks, a file for each, and their weights and inputs."""
