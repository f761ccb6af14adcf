"""What users see: progress, and their own words kept as text in any markup."""
