"""Agents without a network: scripted opponents, greedy and minimax."""
