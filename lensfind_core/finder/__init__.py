"""Finders: features, an SVM, and the training and scoring round them."""
