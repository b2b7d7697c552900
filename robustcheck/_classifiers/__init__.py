"""Trees, neighbours and ReLU networks: how far each row is from another label."""
