package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/state"
)

// defaultRetries is Argo CD's limit for an automatic sync.
const defaultRetries = 5

// MaySync reports whether an automatic sync is in question at all.
func MaySync(s *Snapshot) bool {
	return s.App.Spec.Automation() != nil && s.Desired != nil && (!released(s) || NamespaceChanged(s.App))
}

// decideAutoSync starts the full sync that the sync policy asks for, or says what holds it back.
// It reports whether one is about to run.
func decideAutoSync(d *Decision, s *Snapshot, now time.Time) bool {
	if s.App.Spec.Automation() == nil && s.Desired != nil && s.Desired.Forbidden != nil {
		d.addCondition(argo.ProjectWarning, "a sync would be refused: "+s.Desired.Forbidden.Error())
	}
	if !MaySync(s) {
		return false
	}
	if rollback := heldRollback(s); rollback != nil {
		d.addCondition(argo.RolledBackWarning, describeRollback(rollback))
		return false
	}
	if message, failed := failure(s); failed {
		d.AwaitsKinds = true
		revisions := strings.Join(s.Desired.Revisions, ", ")
		d.addCondition(argo.SyncError,
			fmt.Sprintf("the sync to %s failed, and is not tried again until something changes: %s", revisions,
				message))
		return false
	}
	reason := reasonToSync(s)
	if reason == "" {
		return false
	}
	if err := refusal(s); err != nil {
		d.addCondition(argo.SyncError, err.Error())
		return false
	}
	if blocker := blockedBy(d, s, now); blocker != "" {
		d.addCondition(argo.WaitingWarning, blocker)
		return s.JustFinished
	}
	op := automaticSync(s)
	op.Retry = *cmp.Or(s.App.Spec.Policy().Retry, &argo.Retry{Limit: defaultRetries})
	op.Info = []argo.Info{{Name: argo.InfoAttempt, Value: s.Desired.Attempt}}
	d.start(op, reason)
	return true
}

// reportUnreleased tells of a sync that is due though no object differs. A set's RollingSync needs every reason,
// and people need to know of a changed hook.
func reportUnreleased(d *Decision, s *Snapshot) {
	if s.App.Spec.Automation() != nil || !s.App.Idle() {
		return
	}
	if s.Desired == nil || s.Comparison == nil || s.Comparison.Status == engine.OutOfSync {
		return
	}
	owner := metav1.GetControllerOfNoCopy(s.App)
	if ofSet := owner != nil && owner.Kind == argo.SetKind.Kind; !ofSet && !s.Comparison.HooksChanged {
		return
	}
	if reason := reasonToSync(s); reason != "" && (!released(s) || NamespaceChanged(s.App)) {
		d.addCondition(argo.UnreleasedWarning, "a sync is due: "+reason)
	}
}

func describeRollback(rollback *state.Operation) string {
	how := "the app was rolled back to " + rollback.Revision
	if rollback.Outcome != state.Succeeded {
		how = "a rollback to " + rollback.Revision + " did not finish"
	}
	return how + "; automatic syncs resume when the app's own files or parameters change, or after a sync by hand"
}

// reasonToSync says what a sync of manifests that are not released would do, or returns "" for nothing.
func reasonToSync(s *Snapshot) string {
	c := s.Comparison
	last := LastFull(s.State)
	exists := func(r engine.Compared) bool { return r.Live != nil }
	switch {
	case len(toApply(c)) > 0:
		return "the manifests differ from the cluster"
	case s.App.Spec.Automation() != nil && s.App.Spec.Automation().Prune && len(ToPrune(c)) > 0:
		return "objects have left the sources"
	case c.HooksChanged:
		return "a hook has changed"
	case NamespaceChanged(s.App):
		return "managedNamespaceMetadata has changed"
	case last != nil && unfinished(last, s.Desired):
		return "the last sync did not finish"
	case s.State == nil && len(s.App.Status.History) == 0 && s.Desired.HasHooks &&
		!slices.ContainsFunc(c.Resources, exists):
		return "the app has only hooks, which have never run"
	}
	return ""
}

func unfinished(last *state.Operation, desired *Desired) bool {
	if last.Outcome == state.Failed || last.Outcome == state.Terminated {
		return last.Digest != desired.Digest
	}
	return last.Outcome != state.Succeeded
}

// refusal returns why a sync is not even tried. It lifts by itself when its cause goes.
func refusal(s *Snapshot) error {
	if s.Desired.Empty && !s.App.Spec.Automation().AllowEmpty {
		return errors.New("the source renders no objects; to prune the whole app, set automated.allowEmpty")
	}
	return s.Desired.Forbidden
}

// blockedBy says what an automatic sync waits for, if anything.
func blockedBy(d *Decision, s *Snapshot, now time.Time) string {
	if err := closedWindow(d, s, now); err != nil {
		return err.Error()
	}
	if blocker := blockedByDependencies(d, s); blocker != "" {
		return blocker
	}
	if s.JustFinished {
		d.requeue(now)
	}
	if s.JustFinished || s.Task != nil {
		return "a sync is about to start"
	}
	return ""
}

func automaticSync(s *Snapshot) argo.Operation {
	spec := s.App.Spec
	at := spec.ResultAt(spec.AllSources(), s.Desired.Revisions)
	return argo.Operation{
		InitiatedBy: argo.Initiator{Automated: true},
		Sync: &argo.SyncOperation{
			Revision:    at.Revision,
			Revisions:   at.Revisions,
			Prune:       spec.Automation().Prune,
			SyncOptions: spec.Policy().SyncOptions,
		},
	}
}

// toApply lists the objects that a sync would apply.
func toApply(c *engine.Comparison) (keys []manifest.Key) {
	for _, r := range c.Resources {
		if r.Status == engine.OutOfSync && !r.Extra {
			keys = append(keys, r.Key)
		}
	}
	return keys
}

// ToPrune lists the objects that a sync would prune.
func ToPrune(c *engine.Comparison) (keys []manifest.Key) {
	if c.Status != engine.OutOfSync {
		return nil // its extras are all marked to be ignored
	}
	for _, r := range c.Resources {
		if r.Status == engine.OutOfSync && r.Extra && r.Kept == "" {
			keys = append(keys, r.Key)
		}
	}
	return keys
}
