// Package operators tests syncs against the real controllers of External Secrets, cert-manager and Argo Rollouts.
// `make operators` builds those and runs the tests, which skip without them.
package operators
