"""Drawing folds, and scoring estimators on them."""
