package application

import (
	"log/slog"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/controller/metrics"
	"foresail.dev/foresail/internal/sync/health"
)

// notice is news of an app, for the log, an Event and the metrics.
type notice struct {
	warning         bool
	reason, message string
	// operation is set if one has ended, and healed counts restored objects.
	operation *argo.OperationState
	healed    int
}

// notify tells of something once the Application is written.
func (u *update) notify(n notice) { u.notices = append(u.notices, n) }

// announce tells an update's news, with any new error or turn of health that someone on call would want to know.
func announce(w *shardWorker, u *update, t *target) {
	status := u.next.Status
	for _, c := range status.Conditions {
		if c.IsError() && !u.was.HasCondition(c.Type) {
			u.notify(notice{warning: true, reason: c.Type, message: c.Message})
		}
	}
	const degraded = string(health.Degraded)
	was, is := u.was.Health.Status, status.Health.Status
	if was != is && (was == degraded || is == degraded) {
		message := "health went from " + was + " to " + is
		u.notify(notice{warning: is == degraded, reason: "ResourceUpdated", message: message})
	}
	series := seriesOf(u.next, t)
	for _, n := range u.notices {
		level := slog.LevelInfo
		if n.warning {
			level = slog.LevelWarn
		}
		message := truncate(n.message, maxTextLength)
		w.config.Log.Log(w.life, level, n.reason, "application", keyOf(u.live).String(), "message", message)
		w.events.Record(u.live, n.warning, n.reason, message)
		if op := n.operation; op != nil {
			w.config.Metrics.Synced(series, op.Phase, op.Operation.IsDryRun(), op.FinishedAt.Sub(op.StartedAt.Time))
		}
		if n.healed > 0 {
			w.config.Metrics.Healed(series, n.healed)
		}
	}
	w.config.Metrics.Observe(series, time.Since(u.now))
}

// seriesOf describes an app for the metrics. The target may be nil.
func seriesOf(app *argo.Application, t *target) metrics.App {
	spec := app.Spec
	m := metrics.App{
		Namespace:     app.Namespace,
		Name:          app.Name,
		Project:       spec.Project,
		Server:        spec.Destination.Server,
		DestNamespace: spec.Destination.Namespace,
		Sync:          app.Status.Sync.Status,
		Health:        app.Status.Health.Status,
		Automated:     spec.Automation() != nil,
		Labels:        app.Labels,
	}
	if t != nil {
		m.Project = t.app.Project.Name
		m.Server = t.app.Cluster.Server
	}
	if sources := spec.AllSources(); len(sources) > 0 {
		m.Repo = metrics.RepoLabel(sources[0].RepoURL)
	}
	switch {
	case app.DeletionTimestamp != nil:
		m.Operation = "delete"
	case app.Operation != nil:
		m.Operation = "sync"
	}
	for _, c := range app.Status.Conditions {
		m.Conditions = append(m.Conditions, c.Type)
	}
	return m
}
