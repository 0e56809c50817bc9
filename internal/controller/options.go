package controller

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"foresail.dev/foresail/internal/controller/application"
	"foresail.dev/foresail/internal/controller/appset/policy"
	"foresail.dev/foresail/internal/render/plugin"
	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/sync/run"
	"foresail.dev/foresail/internal/sync/store"
)

// The choices of Applications to serve.
const (
	All    = "all"
	Marked = "marked"
	// None is only for ApplicationSets.
	None = "none"
)

// off turns a listener off.
const off = "0"

// Options configure a controller. AddFlags gives them their defaults.
type Options struct {
	// Namespace holds the projects, settings, credentials and Leases.
	Namespace, StateNamespace string
	Applications              string
	// ApplicationNamespaces are patterns for where else Applications may live.
	ApplicationNamespaces []string
	// ApplicationSets is empty for the same choice as Applications.
	ApplicationSets   string
	DeletionThreshold policy.Threshold

	Shards        int
	LeaseDuration time.Duration
	SyncTimeout   time.Duration
	Tuning        run.Tuning
	Notifications bool

	CacheDir   string
	AllowLocal bool
	Limits     source.Limits
	Plugins    plugin.Options

	MetricsAddress, ProbeAddress, WebhookAddress, PprofAddress string
	// MetricsLabels are the keys of the labels in argocd_app_labels.
	MetricsLabels []string

	Log *slog.Logger
}

// AddFlags offers every option but Namespace and Log as a flag.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.StateNamespace, "state-namespace", "",
		"namespace for the apps' state (default: the controller's)")
	flags.StringVar(&o.Applications, "applications", All,
		"which Applications to serve: all, or only those marked for Foresail")
	flags.StringSliceVar(&o.ApplicationNamespaces, "application-namespaces", nil,
		"other namespaces whose Applications to serve, as globs or /regex/")
	flags.StringVar(&o.ApplicationSets, "applicationsets", "",
		"which ApplicationSets to serve: all, marked or none (default: as --applications)")
	o.DeletionThreshold = policy.DefaultThreshold
	flags.Var(&o.DeletionThreshold, "deletion-threshold",
		"an ApplicationSet needs an approval to delete more than this share and at least this count, or off")
	flags.IntVar(&o.Shards, "shards", 1, "parts into which the replicas divide the apps; the same on every replica")
	flags.DurationVar(&o.LeaseDuration, "lease-duration", store.DefaultLeaseDuration,
		"how long a silent replica keeps its apps")
	flags.DurationVar(&o.SyncTimeout, "sync-timeout", 30*time.Minute,
		"longest operation, retries included, or 0 for no limit; it does not count while a hook's pod runs")
	flags.IntVar(&o.Tuning.Parallel, "parallel", run.DefaultParallel, "most requests at once for one app")
	flags.DurationVar(&o.Tuning.IdentityDelay, "identity-delay", run.DefaultIdentityDelay,
		"wait between a ServiceAccount with a cloud identity and the hook that runs as it")
	flags.DurationVar(&o.Tuning.KindWait, "kind-wait", run.DefaultKindWait,
		"longest wait for a new kind to be served, or a webhook to answer")
	flags.BoolVar(&o.Notifications, "notifications", true,
		"send the notifications of argocd-notifications-cm; turn it off while Argo CD's controller sends them")
	flags.StringVar(&o.CacheDir, "cache-dir", "",
		"folder for fetched repositories and charts (default: in the user's cache)")
	flags.BoolVar(&o.AllowLocal, "allow-local-sources", false,
		"let Applications read the controller's own files, through paths and file:// URLs")
	flags.StringVar(&o.MetricsAddress, "metrics-bind-address", ":8082", "address for /metrics, or 0 for none")
	flags.StringSliceVar(&o.MetricsLabels, "metrics-application-labels", nil,
		"labels of Applications to report in argocd_app_labels")
	flags.StringVar(&o.ProbeAddress, "health-probe-bind-address", ":8081",
		"address for /healthz and /readyz, or 0 for none")
	flags.StringVar(&o.WebhookAddress, "webhook-bind-address", off, "address for /api/webhook, or 0 for none")
	flags.StringVar(&o.PprofAddress, "pprof-bind-address", off, "address for /debug/pprof, or 0 for none")
	o.Limits.AddFlags(flags)
	o.Plugins.AddFlags(flags)
}

func (o *Options) scope() application.Scope {
	return application.Scope{
		Namespace:       o.Namespace,
		OtherNamespaces: o.ApplicationNamespaces,
		OnlyMarked:      o.Applications == Marked,
	}
}

func (o *Options) check() error {
	const mostShards = 256
	switch {
	case !slices.Contains([]string{All, Marked}, o.Applications):
		return fmt.Errorf("--applications is %q; use all or marked", o.Applications)
	case !slices.Contains([]string{"", All, Marked, None}, o.ApplicationSets):
		return fmt.Errorf("--applicationsets is %q; use all, marked or none", o.ApplicationSets)
	case o.Shards < 1 || o.Shards > mostShards:
		return fmt.Errorf("--shards is %d; it must be from 1 to %d", o.Shards, mostShards)
	case o.LeaseDuration < 2*time.Second || o.LeaseDuration%time.Second != 0:
		return errors.New("--lease-duration must be whole seconds, and at least 2s")
	case o.Tuning.Parallel < 1:
		return errors.New("--parallel must be at least 1")
	}
	return nil
}
