"""Linear models of activations: probes of named features, and TCAV."""
