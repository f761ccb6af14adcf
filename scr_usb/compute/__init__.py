"""The device and its precision, and every trick for speed. No method's mathematics is here."""
