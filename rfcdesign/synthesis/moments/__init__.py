"""The variances and cross-covariances of components, by integration or by sampling."""
