"""Model calls, through the providers' own libraries."""
