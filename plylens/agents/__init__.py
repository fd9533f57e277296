"""Agents: scripted opponents, minimax, networks and tree search, behind one contract."""
