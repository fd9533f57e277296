"""Explanations and reviews as words, terminal boards, figures and pages."""
