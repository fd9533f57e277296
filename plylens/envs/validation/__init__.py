"""What is asked of any rules before they are used: their form, their chance and their secrets."""
