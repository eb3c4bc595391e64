"""What the step-level searches share: paths, proposing steps, and verifying them."""
