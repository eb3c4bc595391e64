"""The database: the source of truth for runs, jobs, results and trails."""
