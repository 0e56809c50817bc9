package application

import (
	"cmp"
	"slices"
	"strings"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/controller/application/policy"
	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/state"
)

// This file keeps status.operationState and status.history.

// beginOperation records a new operation as running.
func beginOperation(u *update, op argo.Operation) argo.OperationState {
	spec, sync := u.next.Spec, op.SyncChoices()
	sources := sync.AllSources()
	if sources == nil {
		sources = spec.AllSources()
	}
	result := spec.ResultAt(sources, sync.AllRevisions())
	result.ManagedNamespaceMetadata = spec.Policy().ManagedNamespaceMetadata
	if op.IsDryRun() || op.IsTest() {
		last := cmp.Or(u.was.OperationState, &argo.OperationState{})
		result.ManagedNamespaceMetadata = cmp.Or(last.SyncResult, &argo.SyncResult{}).ManagedNamespaceMetadata
	}
	record := argo.OperationState{Operation: op, Phase: argo.PhaseRunning, StartedAt: *timestamp(), SyncResult: &result}
	u.next.Operation = &op
	u.next.Status.OperationState = &record
	u.notify(notice{reason: "OperationStarted", message: describeOperation(record) + " started"})
	return record
}

func showProgress(u *update, t *task) {
	record, report := t.about.Record, t.report()
	if shown := u.was.OperationState; shown != nil && shown.Phase == argo.PhaseTerminating {
		record.Phase = argo.PhaseTerminating
	}
	record.Message = truncate(report.summary, maxTextLength)
	record.SyncResult = syncResult(record.SyncResult, report.progress, false)
	if report.revisions != nil && record.SyncResult.AllRevisions() == nil {
		setRevisions(record.SyncResult, u.next, report.revisions, false)
	}
	record.RetryCount = max(record.RetryCount, report.retries)
	u.next.Status.OperationState = &record
}

func showInterrupted(u *update, t *task) (message string) {
	record := t.about.Record
	if shown := u.was.OperationState; shown.Running() {
		record = *shown
	}
	record.Message = truncate("interrupted, and will be resumed: "+t.result.Message, maxTextLength)
	u.next.Status.OperationState = &record
	return record.Message
}

func showResult(u *update, t *task) {
	record := t.about.Record
	result := t.result
	progress := t.report().progress
	dryRun := record.Operation.IsDryRun()
	record.SyncResult = syncResult(record.SyncResult, progress, dryRun)
	if result.Revision != "" {
		setRevisions(record.SyncResult, u.next, strings.Split(result.Revision, ","), result.Kind == state.Rollback)
	}
	record.Phase, record.Message = describeResult(result, progress, dryRun)
	record.RetryCount = int64(result.Retries)
	if result.Outcome == state.Terminated {
		record.Message = withNotes("Operation "+u.termination().Error(), notesOf(result)) // Argo CD's words
	}
	finishOperation(u, record)
	if result.Release > 0 {
		addHistory(u.next, record)
	}
}

// cancelOperation ends the operation that is running or asked for.
// It leaves no syncResult, and so does not count as an attempt at a revision.
func cancelOperation(u *update, phase, message string) {
	record := argo.OperationState{StartedAt: *timestamp(), Phase: phase, Message: message}
	if running := u.next.Status.OperationState; running.Running() {
		record.Operation = running.Operation
		record.StartedAt = running.StartedAt
	} else {
		record.Operation = *u.next.Operation
	}
	u.running = nil
	finishOperation(u, record)
}

// finishOperation ends an operation in the status. A request that has taken its place in the meantime stays.
func finishOperation(u *update, record argo.OperationState) {
	record.FinishedAt = timestamp()
	record.Message = truncate(record.Message, maxTextLength)
	u.next.Status.OperationState = &record
	u.finished = true
	delete(u.next.Annotations, argo.TerminatorAnnotation)
	if asked := u.next.Operation; asked != nil && argo.Equal(*asked, record.Operation) {
		u.next.Operation = nil
	} else if asked != nil {
		u.requeue(u.now)
	}
	u.notify(notice{
		warning:   record.Phase != argo.PhaseSucceeded,
		reason:    "OperationCompleted",
		message:   describeOperation(record) + " " + strings.ToLower(record.Phase) + ": " + record.Message,
		operation: &record,
	})
}

// setRevisions enters the revisions that an operation turned out to use.
// A rollback's sources are those that the history has for them.
func setRevisions(result *argo.SyncResult, app *argo.Application, revisions []string, rollback bool) {
	sources := result.AllSources()
	for _, entry := range app.Status.History {
		if rollback && slices.Equal(entry.AllRevisions(), revisions) {
			sources = entry.AllSources()
		}
	}
	at := app.Spec.ResultAt(sources, revisions)
	at.Resources = result.Resources
	at.ManagedNamespaceMetadata = result.ManagedNamespaceMetadata
	*result = at
}

func addHistory(app *argo.Application, record argo.OperationState) {
	history, result := app.Status.History, record.SyncResult
	entry := argo.History{
		Revision:        result.Revision,
		Revisions:       result.Revisions,
		Source:          result.Source,
		Sources:         result.Sources,
		DeployStartedAt: &record.StartedAt,
		DeployedAt:      *timestamp(),
		InitiatedBy:     record.Operation.InitiatedBy,
	}
	if len(history) > 0 {
		entry.ID = history[len(history)-1].ID + 1
	}
	history = append(slices.Clip(history), entry)
	keep := int(max(0, *cmp.Or(app.Spec.RevisionHistoryLimit, new(int64(engine.DefaultHistoryLimit)))))
	app.Status.History = history[max(0, len(history)-keep):]
}

func describeOperation(record argo.OperationState) string {
	op := record.Operation
	what := "sync"
	switch {
	case op.IsRollback():
		what = "rollback"
	case op.IsTest():
		what = "test"
	case op.IsDryRun():
		what = "dry run"
	case len(op.SyncChoices().Resources) > 0:
		what = "partial sync"
	}
	if result := record.SyncResult; result != nil && result.AllRevisions() != nil {
		what += " to " + strings.Join(result.AllRevisions(), ", ")
	}
	if op.InitiatedBy.Automated {
		return "automated " + what
	}
	return what + " by " + cmp.Or(op.InitiatedBy.Username, "an unnamed user")
}

func describeResult(result *event.Result, progress *event.Progress, dryRun bool) (phase, message string) {
	notes := notesOf(result)
	switch {
	case result.Outcome != state.Succeeded:
		return argo.PhaseFailed, withNotes(result.Message, notes)
	case dryRun:
		message = "dry run: nothing was changed"
	case result.Kind == state.Test:
		message = "the tests passed"
	default:
		message = "successfully synced"
		notes = append(notes, progress.Warnings...)
	}
	return argo.PhaseSucceeded, withNotes(message, notes)
}

func notesOf(result *event.Result) []string {
	notes := slices.Clone(result.Notes)
	for _, change := range result.Changes {
		if change.Effect == event.Restored {
			notes = append(notes, change.Object.String()+": "+cmp.Or(change.Detail, "put back"))
		}
	}
	return notes
}

func withNotes(message string, notes []string) string {
	if len(notes) == 0 {
		return message
	}
	return message + "; " + policy.FirstFew(notes)
}
