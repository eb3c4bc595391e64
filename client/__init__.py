"""cobeam: a batch service for test-time-scaled LLM reasoning."""
