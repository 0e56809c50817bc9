package run

import (
	"fmt"
	"strings"
	"time"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/state"
)

func newHookRun(step *plan.Step, op *state.Operation, key manifest.Key) state.HookRun {
	r := step.Resource
	run := state.HookRun{
		Step:            step.ID,
		Key:             key,
		Version:         step.Version,
		Phase:           string(step.Phase),
		Retry:           op.Retries,
		DeleteOnSuccess: r.Policy.OnSuccess,
		DeleteOnFailure: r.Policy.OnFailure,
		Generated:       r.Generated(),
		Spared:          r.Spared(),
		Outcome:         state.Running,
		StartedAt:       time.Now().UTC(),
	}
	ttl, expires := manifest.Field(r.Manifest.Object, "spec", "ttlSecondsAfterFinished").(int64)
	if expires && key.GroupKind() == manifest.Job {
		run.TTL = &ttl
	}
	return run
}

// hookKey gives a generateName hook its name, in Argo CD's form, cut to what a Job's labels can hold.
// Its time is that of the operation's start, or some seconds later.
func hookKey(step *plan.Step, op *state.Operation, later int64) manifest.Key {
	const longest = 63
	key := step.Key
	if !step.Resource.Generated() {
		return key
	}
	revision := op.Revision
	if strings.Trim(revision, "0123456789abcdef") != "" || len(revision) < 7 {
		revision = manifest.Hash(revision)
	}
	suffix := strings.ToLower(fmt.Sprintf("%.7s-%s-%d", revision, step.Phase, op.StartedAt.Unix()+later))
	if room := longest - len(suffix); len(key.Name) > room {
		key.Name = key.Name[:room-6] + manifest.Hash(key.Name)[:5] + "-"
	}
	key.Name += suffix
	return key
}

// runID tells the object of this run from any other of the same name.
func runID(run state.HookRun) string { return manifest.Hash([]any{run.Step, run.StartedAt.UnixNano()}) }

func isRun(live *manifest.Live, run state.HookRun) bool {
	if live == nil {
		return false
	}
	return string(live.GetUID()) == run.UID || run.UID == "" && live.Annotation(plan.RunAnnotation) == runID(run)
}

func hookManifest(r *plan.Resource, run state.HookRun, owner manifest.Owner) map[string]any {
	object := r.Manifest.Clone()
	object.SetName(run.Name)
	owner.Mark(object)
	manifest.Ensure(object.Object, "metadata", "annotations")[plan.RunAnnotation] = runID(run)
	if run.TTL != nil {
		delete(manifest.Map(object.Object, "spec"), "ttlSecondsAfterFinished")
	}
	return owner.WithShard(object.Object)
}
