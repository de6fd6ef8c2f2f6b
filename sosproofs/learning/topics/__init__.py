"""Topic models. To follow a fit, start at `estimator`: `moments` proposes, and `likelihood` refines."""
