"""From a user's texts and few labels to one calibrated model."""
