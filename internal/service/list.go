package service

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/sync/store"
)

// List returns the apps in a namespace, or in all for "". It fails if the user may list neither kind;
// an app that cannot be read gives a warning.
func (c *Client) List(ctx context.Context, namespace string) (apps []Summary, warnings []string, err error) {
	page, listErr := c.User.List(ctx, kube.Query{Type: Applications, Namespace: namespace})
	if listErr != nil && !apierrors.IsNotFound(listErr) && !apierrors.IsForbidden(listErr) {
		return nil, nil, listErr
	}
	heads, err := store.Heads(ctx, c.User, namespace)
	if err != nil && (listErr != nil || !apierrors.IsForbidden(err)) {
		return nil, nil, err
	}
	releases := map[string]int{}
	for _, head := range heads {
		switch kept, st, err := store.Open(ctx, c.User, head); {
		case err != nil:
			warnings = append(warnings, err.Error())
		case ofCommandLine(head.GetNamespace(), st):
			apps = append(apps, summarizeState(ctx, kept, st))
		default:
			releases[st.Instance] = st.Releases
		}
	}
	for _, live := range page.Items {
		app, err := decode(live)
		if err != nil {
			warnings = append(warnings, err.Error())
			continue
		}
		summary := summarizeApplication(app)
		summary.Release = releases[c.instance(app)]
		apps = append(apps, summary)
	}
	slices.SortFunc(apps, Summary.Compare)
	return apps, warnings, nil
}

// ofCommandLine tells the state of a command-line app from the controller's, which is never in the app's own namespace
// under such a name.
func ofCommandLine(namespace string, st *state.State) bool {
	return st.Namespace == namespace && st.Instance == namespace+"_"+st.Name
}

// Select opens the Applications that a filter selects by labels and project, in a namespace or in all for "".
func (c *Client) Select(ctx context.Context, namespace string, f Filter) (apps []App, err error) {
	q := kube.Query{Type: Applications, Namespace: namespace}
	if f.Labels != nil {
		q.Labels = f.Labels.String()
	}
	page, err := c.User.List(ctx, q)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	for _, live := range page.Items {
		a := &applicationApp{client: c, ref: Applications.At(live.GetNamespace(), live.GetName())}
		app, err := a.take(live)
		if err != nil {
			return nil, err
		}
		if f.Selects(summarizeApplication(app)) {
			apps = append(apps, a)
		}
	}
	return apps, nil
}

// ListMatching is List with a filter. It compares command-line apps if the filter goes by status.
func (c *Client) ListMatching(ctx context.Context, namespace string, f Filter) ([]Summary, []string, error) {
	apps, warnings, err := c.List(ctx, namespace)
	apps = slices.DeleteFunc(apps, func(s Summary) bool { return !f.Selects(s) })
	for i, s := range apps {
		if s.Kind != CommandLine || !f.NeedsStatus() {
			continue
		}
		apps[i].Sync = argo.Unknown
		apps[i].Health = health.Unknown
		if comparison, err := c.commandLine(ctx, s.Namespace, s.Name).Status(ctx); err != nil {
			warnings = append(warnings, s.Name+": "+err.Error())
		} else {
			apps[i].Sync = comparison.Status
			apps[i].Health = comparison.Health
		}
	}
	return slices.DeleteFunc(apps, func(s Summary) bool { return !f.Matches(s) }), warnings, err
}
