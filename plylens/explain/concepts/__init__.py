"""What a network has learned: clusters of activations, their descriptions, TCAV and probes."""
