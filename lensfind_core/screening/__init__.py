"""Screening out artifacts and stars (Donalek et al. 2008)."""
