"""Training agents by self-play, and measuring them in matches."""
