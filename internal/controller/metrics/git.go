package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"foresail.dev/foresail/internal/argo/project"
	"foresail.dev/foresail/internal/repo/remote"
)

// Git counts the requests to Git hosts.
type Git struct {
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
	failures map[remote.GitVerb]*prometheus.CounterVec
}

func newGit(add promauto.Factory) *Git {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return &Git{
		requests: counter("argocd_git_request_total", "Requests to Git hosts.", "repo", "request_type"),
		seconds: add.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "argocd_git_request_duration_seconds",
			Help:    "Time that requests to Git hosts took.",
			Buckets: []float64{0.1, 0.25, 0.5, 1, 2, 4, 10, 20},
		}, []string{"repo", "request_type"}),
		failures: map[remote.GitVerb]*prometheus.CounterVec{
			remote.GitList:  counter("argocd_git_lsremote_fail_total", "Listings of refs that failed.", "repo"),
			remote.GitFetch: counter("argocd_git_fetch_fail_total", "Fetches that failed.", "repo"),
		},
	}
}

// Observe counts one request.
func (g *Git) Observe(r remote.GitRequest) {
	repo := RepoLabel(r.URL)
	g.requests.WithLabelValues(repo, string(r.Verb)).Inc()
	g.seconds.WithLabelValues(repo, string(r.Verb)).Observe(r.Took.Seconds())
	failures := g.failures[r.Verb].WithLabelValues(repo) // it starts at 0, so that a rate sees the first failure
	if r.Failed {
		failures.Inc()
	}
}

// RepoLabel names a repository without the credentials that its URL may hold.
func RepoLabel(url string) string {
	label, _, _ := strings.Cut(project.NormalURL(url), "?")
	return strings.ToValidUTF8(label, "?")
}
