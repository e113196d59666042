"""The zoo, resamplers, selectors, calibration and the saved bundle."""
