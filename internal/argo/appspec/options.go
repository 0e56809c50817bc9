package appspec

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/state"
)

// HelmHooksAsArgo is the sync option that reads Helm's hooks and release as Argo CD does.
const HelmHooksAsArgo = plan.OptHelmHooks + "=always"

// ByHand returns the operation that a person's sync stands for. It has the spec's options and retry, which an
// operation does not inherit. Pruning stays the person's to ask for.
func ByHand(spec argo.Spec) argo.Operation {
	policy := spec.Policy()
	return argo.Operation{
		Retry: *cmp.Or(policy.Retry, &argo.Retry{}),
		Sync:  &argo.SyncOperation{SyncOptions: slices.Clone(policy.SyncOptions)},
	}
}

// Options completes written sync options. An app that Argo CD has synced keeps Argo CD's reading of Helm's hooks,
// unless the options say otherwise.
func (a *App) Options(written []string, st *state.State) []string {
	fromArgo := a.synced
	if st != nil {
		fromArgo = slices.Contains(st.SyncOptions, HelmHooksAsArgo)
	}
	if options, _ := plan.ParseOptions(written); fromArgo && options[plan.OptHelmHooks] == "" {
		return append(slices.Clip(written), HelmHooksAsArgo)
	}
	return written
}

// SyncOptions returns what the engine is told for an operation, given the app's state.
func (a *App) SyncOptions(op argo.Operation, st *state.State) (engine.SyncOptions, error) {
	sync := op.SyncChoices()
	strategy := cmp.Or(sync.SyncStrategy, &argo.SyncStrategy{})
	policy := a.Spec.Policy()
	retry, err := engine.RetryOf(op.Retry)
	options := engine.SyncOptions{
		SyncOptions:       a.Options(sync.SyncOptions, st),
		Prune:             sync.Prune,
		DryRun:            sync.DryRun,
		NoHooks:           strategy.Apply != nil,
		AllowEmpty:        policy.Automated != nil && policy.Automated.AllowEmpty,
		NamespaceMetadata: a.NamespaceMetadata(),
		Retry:             retry,
	}
	if cmp.Or(strategy.Apply, strategy.Hook, &argo.Strategy{}).Force {
		options.SyncOptions = append(slices.Clip(options.SyncOptions), plan.OptForce+"=true")
	}
	if err == nil {
		options.Confirmed, err = ConfirmedOf(&op)
	}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace
	for _, r := range sync.Resources {
		filter := literal(r.Group+":"+r.Kind+":") + cmp.Or(literal(r.Namespace), "*") + "/" + literal(r.Name)
		options.Selection = append(options.Selection, filter)
	}
	return options, err
}

// ConfirmedOf returns what an operation is bound to, or nil.
func ConfirmedOf(op *argo.Operation) (confirmed *engine.Confirmed, err error) {
	if text := op.InfoValue(argo.InfoConfirmed); text != "" {
		if err := json.Unmarshal([]byte(text), &confirmed); err != nil {
			return nil, fmt.Errorf("%s cannot be read: %w", argo.InfoConfirmed, err)
		}
	}
	return confirmed, nil
}

// NamespaceMetadata returns the spec's managedNamespaceMetadata, or nil.
func (a *App) NamespaceMetadata() *engine.NamespaceMetadata {
	return (*engine.NamespaceMetadata)(a.Spec.Policy().ManagedNamespaceMetadata)
}

// CreatesNamespace reports whether a spec has the option CreateNamespace=true.
func CreatesNamespace(spec argo.Spec) bool {
	options, _ := plan.ParseOptions(spec.Policy().SyncOptions)
	return options.On(plan.OptCreateNamespace)
}
