"""Human review of drafts: accepting verses, and rating them."""
