"""What MLflow's reader and writer share: addresses, the client, and what logbridge keeps in a run's tags."""
