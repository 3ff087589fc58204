"""The model lab: Hartley et al. (2017), sections 2.4 to 2.7, for any finder and any labels."""
