# Fit all four, and choose on the validation rows.
name: { choose: [arctan, arccos, arcsin, raw] }
