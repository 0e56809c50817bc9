package policy

import (
	"errors"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/appspec"
	"foresail.dev/foresail/internal/manifest"
)

// decideRequest resumes the operation that the status shows as running, or starts the one that is asked for.
func decideRequest(d *Decision, s *Snapshot, now time.Time) (decided bool) {
	recorded := s.App.Status.OperationState
	asked := s.App.Operation
	switch {
	case s.Operating():
		return rollbackTakesOver(d, s, now)
	case s.App.Idle():
		return false
	case s.JustFinished:
		d.requeue(now)
		return false
	case recorded.Running() && recorded.Phase == argo.PhaseTerminating:
		d.act(Resume, "the operation is to be terminated")
	case recorded.Running() && (asked == nil || argo.Equal(*asked, recorded.Operation) || waitsItsTurn(asked)):
		if d.waitsUntil(s.RetryAt, now) {
			return false
		}
		d.act(Resume, "the operation was interrupted")
	default:
		if err := admit(s, asked, now); err != nil {
			cancelOperation(d, s, argo.PhaseFailed, err.Error())
			return true
		}
		d.start(*asked, "it was asked for")
	}
	return true
}

// waitsItsTurn reports a request that releases nothing. In place of an interrupted sync, it would leave that one's
// hooks without their release.
func waitsItsTurn(asked *argo.Operation) bool {
	return asked.IsDryRun() || asked.IsTest() || len(asked.SyncChoices().Resources) > 0
}

// admit refuses a request that may not start now.
func admit(s *Snapshot, asked *argo.Operation, now time.Time) error {
	if asked.Sync == nil && !asked.IsRollback() && !asked.IsTest() {
		return errors.New("the operation has no sync field")
	}
	if asked.IsDryRun() {
		return nil
	}
	// The sync itself reports a confirmation that cannot be read.
	if confirmed, _ := appspec.ConfirmedOf(asked); confirmed != nil && confirmed.Spec != s.App.SpecDigest() {
		return errors.New("the Application was edited after this operation was confirmed")
	}
	return s.Windows.Check(now, time.Time{}, !asked.InitiatedBy.Automated)
}

// cancelOperation ends the operation that is running or asked for, if there is one.
func cancelOperation(d *Decision, s *Snapshot, phase, reason string) {
	if s.JustFinished || s.App.Idle() {
		return
	}
	d.act(Cancel, reason)
	d.Phase = phase
}

// RequestOf is the name by which the journal knows an operation.
func RequestOf(record argo.OperationState) string {
	if resumed := record.Operation.InfoValue(argo.InfoResumes); resumed != "" {
		return resumed
	}
	return manifest.Hash([]any{record.Operation, record.StartedAt})
}
