"""Games: their contract, their compilation, and the environments derived from them."""
