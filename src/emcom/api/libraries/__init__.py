"""Other libraries' ways in: PettingZoo, TensorBoard and any tracker."""
