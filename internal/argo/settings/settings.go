// Package settings reads what Argo CD keeps in its namespace: argocd-cm, projects, credentials and clusters.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/project"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/sync/diff"
	"foresail.dev/foresail/internal/sync/health"
	"foresail.dev/foresail/internal/sync/plan"
)

const (
	defaultPoll  = 2 * time.Minute
	ignorePrefix = "resource.customizations.ignoreDifferences."
)

// Settings is argocd-cm, read.
type Settings struct {
	// Data is the ConfigMap's own, for the keys that only the server reads.
	Data map[string]string
	// Digest changes with the ConfigMap's data, and Filters with the kinds that it leaves out.
	Digest, Filters string
	// Broken is set if a key that limits syncs cannot be read. Nothing is then synced.
	Broken   error
	Warnings []string

	Rendering source.Settings

	Health     *health.Checker
	References []plan.Rule
	Ignore     diff.Rules
	// SecretAnnotations are masked on Secrets, as their data is.
	SecretAnnotations []string
	// Installation and InstanceLabel are those of manifest.Owner.
	Installation, InstanceLabel string
	// Poll is zero if repositories are never polled.
	Poll time.Duration
	// Impersonate turns impersonation on, and Enforce makes it an error for a project to name no account.
	Impersonate, Enforce bool
	InCluster            bool

	exclusions, inclusions []kindFilter
	globalProjects         []globalProject
}

type kindFilter struct {
	APIGroups []string `json:"apiGroups"`
	Kinds     []string `json:"kinds"`
	Clusters  []string `json:"clusters"`
}

type globalProject struct {
	Name     string               `json:"projectName"`
	Selector metav1.LabelSelector `json:"labelSelector"`
}

// Parse reads the data of argocd-cm.
func Parse(data map[string]string) *Settings {
	get := func(key string) string { return strings.TrimSpace(data[key]) }
	s := &Settings{
		Digest: manifest.Hash(data), Filters: get("resource.exclusions") + "|" + get("resource.inclusions"),
		Installation: get("installationID"), Poll: defaultPoll,
		Impersonate: get("application.sync.impersonation.enabled") == "true",
		Enforce:     get("application.sync.impersonation.enforced") != "false",
		InCluster:   get("cluster.inClusterEnabled") != "false",
	}
	s.Data = data
	s.Rendering = parseRendering(data)
	if strings.HasSuffix(get("application.resourceTrackingMethod"), "label") {
		s.InstanceLabel = cmp.Or(get("application.instanceLabelKey"), "app.kubernetes.io/instance")
	}
	var err error
	s.Health, err = health.New(data)
	if err != nil {
		s.Warnings = append(s.Warnings, "argocd-cm: "+err.Error())
	}
	if text := get("timeout.reconciliation"); text != "" {
		s.Poll, err = time.ParseDuration(text)
		if err != nil {
			s.Poll = defaultPoll
			s.Warnings = append(s.Warnings, "argocd-cm: timeout.reconciliation: "+err.Error())
		}
	}
	s.SecretAnnotations = manifest.SplitList(get("resource.sensitive.mask.annotations"))
	s.References, err = plan.ParseRules("foresail.references", []byte(data["foresail.references"]))
	if err = errors.Join(err, s.readIgnore(data), read(data, "resource.exclusions", &s.exclusions),
		read(data, "resource.inclusions", &s.inclusions), read(data, "globalProjects", &s.globalProjects)); err != nil {
		s.Broken = fmt.Errorf("argocd-cm: %w", err)
	}
	return s
}

func read(data map[string]string, key string, into any) error {
	if err := yaml.Unmarshal([]byte(data[key]), into); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

func (s *Settings) readIgnore(data map[string]string) (err error) {
	var combined map[string]struct {
		Ignore string `json:"ignoreDifferences"`
	}
	if err := read(data, "resource.customizations", &combined); err != nil {
		return err
	}
	byKind := map[string]string{}
	for kind, entry := range combined {
		byKind[kind] = entry.Ignore
	}
	for key, text := range data {
		if kind, ok := strings.CutPrefix(key, ignorePrefix); ok {
			if kind == "all" {
				kind = "*/*"
			}
			byKind[strings.Replace(kind, "_", "/", 1)] = text
		}
	}
	var entries []argo.IgnoreDifference
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		var entry argo.IgnoreDifference
		if err := read(byKind, kind, &entry); err != nil {
			return fmt.Errorf("ignoreDifferences of %w", err)
		}
		entry.Kind = kind
		if strings.Contains(kind, "/") {
			entry.Group, entry.Kind, _ = strings.Cut(kind, "/")
		}
		if byKind[kind] != "" {
			entries = append(entries, entry)
		}
	}
	s.Ignore, err = diff.Compile(entries)
	return err
}

// Excludes reports whether resource.exclusions or resource.inclusions leave a kind out on a cluster.
func (s *Settings) Excludes(server string, gk schema.GroupKind) bool {
	among := func(patterns []string, text string) bool {
		return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
			return project.Match(pattern, text)
		})
	}
	here := func(f kindFilter) bool { return among(f.Clusters, server) }
	covers := func(f kindFilter) bool { return here(f) && among(f.APIGroups, gk.Group) && among(f.Kinds, gk.Kind) }
	notIncluded := slices.ContainsFunc(s.inclusions, here) && !slices.ContainsFunc(s.inclusions, covers)
	return notIncluded || slices.ContainsFunc(s.exclusions, covers)
}

// HasHealthScript reports whether argocd-cm gives a kind a Lua health check of its own.
func (s *Settings) HasHealthScript(gk schema.GroupKind) bool {
	var combined map[string]map[string]any
	_ = read(s.Data, "resource.customizations", &combined) // Broken reports it
	return s.Data["resource.customizations.health."+gk.Group+"_"+gk.Kind] != "" ||
		combined[gk.Group+"/"+gk.Kind]["health.lua"] != nil
}
