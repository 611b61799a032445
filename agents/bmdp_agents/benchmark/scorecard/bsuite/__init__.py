"""bsuite (Osband et al. 2020) as a battery: its experiments with few states, scored by its own rules."""
