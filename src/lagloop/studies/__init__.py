"""Networks from short descriptions, and ready-made sweeps over them."""
