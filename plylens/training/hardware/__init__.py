"""What a run trains on: the CPU, a GPU or a cluster."""
