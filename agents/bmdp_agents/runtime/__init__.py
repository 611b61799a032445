"""What every agent needs in order to meet an environment: reading it, stepping it and reporting on it."""
