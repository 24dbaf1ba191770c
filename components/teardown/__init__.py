"""The steps that run at destroy, and their guards."""
