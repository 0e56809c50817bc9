package lint

import (
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"foresail.dev/foresail/internal/lint/waves"
	m "foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
)

func (l *linter) checkLifetimes() {
	users := l.order.App.Users()
	for _, r := range l.applied() {
		if r.IsHook() && !r.Generated() && (plan.HoldsData(r.Key.GroupKind()) || r.Passive && len(users[r.Key]) > 0) {
			l.checkLastingHook(r, users[r.Key])
		}
		if plan.Batch(r.Key.GroupKind()) {
			l.checkJob(r)
		}
	}
}

func (l *linter) checkLastingHook(r *plan.Resource, users []*plan.Resource) {
	precious := plan.HoldsData(r.Key.GroupKind())
	var keys []m.Key
	for _, user := range users {
		// Argo CD deletes a hook that asks for it together with what that hook uses.
		if !l.in.Argo || !user.IsHook() || !user.Policy.OnSuccess {
			keys = append(keys, user.Key)
		}
	}
	message, loss := "is a hook, but is used by "+names(keys), "Pods that start while it is gone cannot use it."
	switch {
	case precious:
		message, loss = "is a hook", "All that it holds is lost."
	case len(keys) == 0:
		return
	case r.Key.GroupKind() == m.ServiceAccount:
		loss = "The tokens of running pods stop working."
	}
	if !l.in.Argo {
		if r.Policy.Written() && r.Stays {
			l.add(r, hookDeletes, Warning, message,
				"Foresail ignores its delete policy and updates it in place; other tools would delete it.",
				"Remove its hook annotations: it goes in before any hook that needs it.")
		}
		return
	}
	when := "when a sync fails"
	if r.Policy.OnSuccess {
		when = "once it has run"
	} else if r.Policy.BeforeCreation || !r.Policy.Written() {
		when = "and creates it anew each time its phase runs"
	}
	l.add(r, hookDeletes, errorIf(precious || r.Policy.OnSuccess), message,
		fmt.Sprintf("Argo CD deletes it %s. %s", when, loss),
		"Make it an ordinary object, in a wave before the hooks that need it."+orRewrite)
}

func (l *linter) checkJob(r *plan.Resource) {
	recreated := r.Options.On(plan.OptForce) && r.Options.On(plan.OptReplace)
	switch {
	case recreated:
	case l.in.Argo && waves.Lingers(r) && l.order.Find(r.Key)[0].Compare(waves.Stage{Phase: plan.PreDelete}) < 0:
		outcome, consequence := "fails", "The next sync meets the failed run and fails too, until someone deletes it."
		if r.Policy.OnFailure {
			outcome, consequence = "succeeds",
				"Later syncs take that result and never run it again; a change to its pod is refused."
		}
		l.add(r, jobBlocks, Warning, "is not deleted when it "+outcome, consequence,
			"Add BeforeHookCreation to its delete policy."+orRewrite)
	case !r.IsHook() && r.Key.GroupKind() == m.Job &&
		m.Field(r.Manifest.Object, "spec", "ttlSecondsAfterFinished") == nil:
		l.checkPlainJob(r)
	}
	if l.in.Argo && len(r.Phases) == 0 {
		l.checkOccasions(r)
	}
}

// checkPlainJob reports a Job only if a release will change it. Others are meant to run once, or get new names.
func (l *linter) checkPlainJob(job *plan.Resource) {
	if versionedName.MatchString(job.Key.Name) {
		return
	}
	own := images(job)
	for _, r := range l.order.App.Resources {
		if plan.LongRunning(r.Key.GroupKind()) && len(own.Intersection(images(r))) > 0 {
			l.add(job, jobBlocks, Warning, "is a Job but no hook, with a fixed name and the image of "+r.Key.String(),
				"A Job's pod cannot change, so the sync that brings a new image is refused.",
				"Make it a hook, or put the version in its name.")
			return
		}
	}
}

// versionedName matches a name with a part that looks like a version, a number or a digest.
var versionedName = regexp.MustCompile(`[-.](v?[0-9]+|[a-f0-9]*[0-9][a-f0-9]*|[a-z]*[0-9][a-z]+[0-9][a-z0-9]*)($|[-.])`)

// images returns those of a workload's main containers. Init containers often share a tool's image.
func images(r *plan.Resource) sets.Set[string] {
	found := sets.New[string]()
	for _, container := range m.List(r.Manifest.Object, "spec", "template", "spec", "containers") {
		found.Insert(m.String(container, "image"))
	}
	return found
}

func (l *linter) checkOccasions(r *plan.Resource) {
	for _, when := range []string{"pre-", "post-"} {
		install, upgrade := slices.Contains(r.Events, when+"install"), slices.Contains(r.Events, when+"upgrade")
		if install && !upgrade {
			l.add(r, helmOccasion, Warning, "is a "+when+"install hook",
				"Argo CD runs it on every sync, not only the first.",
				"Make sure that it can run again, or turn it off in the values after the first sync.")
		} else if upgrade && !install {
			l.add(r, helmOccasion, Warning, "is a "+when+"upgrade hook", "Argo CD runs it on the first install too.",
				"Make sure that it can run on an empty namespace, or turn it off in the values for the first sync.")
		}
	}
}
