"""One function a step: load, call a stage, save in one transaction."""
