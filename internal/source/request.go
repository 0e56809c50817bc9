package source

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/render"
	"foresail.dev/foresail/internal/render/helm"
	"foresail.dev/foresail/internal/render/patch"
	"foresail.dev/foresail/internal/render/plugin"
	"foresail.dev/foresail/internal/render/sops"
	"foresail.dev/foresail/internal/repo"
)

// Request asks for one app's objects.
type Request struct {
	// App is the default release name. Instance, which defaults to it, is the name in build variables.
	App, Instance, Project, Namespace string

	Sources []argo.Source
	// Revisions optionally pins each source. An empty pin leaves its source alone.
	Revisions []string
	// Upload, if set, is a gzipped tar archive that stands for the repository of each source.
	Upload   []byte
	Settings Settings
	// Keys decrypt files that SOPS encrypted. They must be those of this app's project alone.
	Keys []KeyFile

	Upgrade         bool
	ReleaseRevision int
	// Cluster is nil offline.
	Cluster Cluster
	Patches []Patch
	// These mean what Helm's flags do, and win over the source's own values.
	ValueFiles, Set, SetString, SetFile []string
	// Flags holds the command line's other flags for Helm and Kustomize.
	Flags Flags
	// Plugins run on this machine. Only the command line has any.
	Plugins []plugin.Plugin
	// SharedPlugins says that the Plugins are for many apps, so this one may use none.
	SharedPlugins bool
	// PreviousTypes is Result.Types of the app's last good render. With it, a sidecar that is down fails the render.
	PreviousTypes []string
	// HardRefresh asks repositories again even for a chart version that is already known.
	HardRefresh bool
	// Trace asks for Result.Trace.
	Trace bool
	// Local, if set, is asked for each Git repository before it is fetched.
	Local repo.Local
	// Placeholders, if set, replace the charts' random values. Such a render is for comparing, and never for a sync.
	Placeholders *render.Placeholders
	// Waiting, if set, is called when a fetch has taken a second. The function that it returns is called when that
	// fetch ends, and the render goes on once it has returned. So a caller can give up its slot and take it again.
	Waiting func(url string) (resume func())
}

// Settings holds what argocd-cm says about rendering. The zero value is an empty argocd-cm.
type Settings struct {
	DisableHelm, DisableKustomize, DisableJsonnet bool
	// ValuesFileSchemes lists the URL schemes that valueFiles may have. Nil allows all that Foresail can read.
	ValuesFileSchemes []string
	// KustomizeBuildOptions holds flags of `kustomize build`, separated by spaces.
	KustomizeBuildOptions string
	// KustomizeVersionOptions holds more such flags, for the sources that name a kustomize.version.
	KustomizeVersionOptions map[string]string
}

// Flags mean what the flags of these names do to `helm template` and `kustomize build`.
type Flags struct {
	SetJSON, SetLiteral []string
	KubeVersion         string
	APIVersions         []string

	SkipCRDs, SkipSchemaValidation, SkipTests, EnableDNS bool

	EnableHelm     bool
	LoadRestrictor string
}

// Cluster is what a chart may learn of its destination.
type Cluster = render.Cluster

// KeyFile holds private keys for SOPS.
type KeyFile = sops.KeyFile

// Patch changes rendered objects. ParsePatches makes them.
type Patch = patch.Patch

// ParsePatches reads a list of {target, patch}, alone or under the key patches.
func ParsePatches(file string, data []byte) ([]Patch, error) { return patch.Parse(file, data) }

// The types of source.
const (
	TypeHelm      = render.TypeHelm
	TypeKustomize = render.TypeKustomize
	TypeDirectory = render.TypeDirectory
	TypePlugin    = render.TypePlugin
)

// Result is a rendered app.
type Result struct {
	Objects []*manifest.Object
	// Revisions and Types have an entry for each source. A local source's revision is a digest of its inputs.
	Revisions, Types []string
	// Inputs says what the objects depend on that can change while the sources and their revisions stay: the version
	// that a range of a chart gave, a remote base's commit, a download's digest, and the command line's Flags.
	Inputs []string
	// Content digests the app's own input: the files that its tools read, and the sources' settings for those tools.
	// Commits to other files, argocd-cm, the cluster and a chart's random values leave it alone.
	Content  string
	Warnings []string
	// Repeated holds those of the Warnings that tell of an object in more than one source.
	Repeated []string
	// Trace is nil unless it was asked for, and covers all that the objects were made from. None covers Inputs,
	// a lookup, a plugin or a use of the revision as a variable.
	Trace *Trace
}

func (r Request) helmFlags() helm.Flags {
	f := r.Flags
	return helm.Flags{
		ValueFiles: r.ValueFiles, Set: r.Set, SetString: r.SetString, SetFile: r.SetFile,
		SetJSON: f.SetJSON, SetLiteral: f.SetLiteral, KubeVersion: f.KubeVersion, APIVersions: f.APIVersions,
		SkipCRDs: f.SkipCRDs, SkipSchemaValidation: f.SkipSchemaValidation, SkipTests: f.SkipTests,
		EnableDNS: f.EnableDNS,
	}
}

// buildOptions puts the command line's flags last, so that they win.
func (r Request) buildOptions(src argo.Source) []string {
	options := strings.Fields(r.Settings.KustomizeBuildOptions)
	if src.Kustomize != nil {
		options = append(options, strings.Fields(r.Settings.KustomizeVersionOptions[src.Kustomize.Version])...)
	}
	if r.Flags.EnableHelm {
		options = append(options, "--enable-helm")
	}
	if r.Flags.LoadRestrictor != "" {
		options = append(options, "--load-restrictor="+r.Flags.LoadRestrictor)
	}
	return options
}

var refName = regexp.MustCompile(`^[\w-]*$`)

func (r Request) check() error {
	if len(r.Sources) == 0 {
		return errors.New("the app has no source")
	}
	if pins := len(r.Revisions); pins > len(r.Sources) {
		return fmt.Errorf("%d revisions were given for %d sources", pins, len(r.Sources))
	}
	for i, src := range r.Sources {
		sameRef := func(other argo.Source) bool { return other.Ref == src.Ref }
		switch {
		case src.RepoURL == "":
			return fmt.Errorf("source %d has no repoURL", i+1)
		case !refName.MatchString(src.Ref):
			return fmt.Errorf("ref %q may hold only letters, digits, _ and -", src.Ref)
		case src.Ref != "" && slices.ContainsFunc(r.Sources[:i], sameRef):
			return fmt.Errorf("two sources have the ref %q", src.Ref)
		}
	}
	return nil
}
