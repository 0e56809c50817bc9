package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	m "foresail.dev/foresail/internal/manifest"
)

// Rule is one row of the table of references.
type Rule struct {
	// Kind is the Kind.group that refers, or "PodSpec" for a pod template in an object of any kind.
	Kind string `json:"kind"`
	// Path leads to the target's name. Lists on the way are walked.
	Path string `json:"path"`
	// Target is the Kind.group referred to. Fields named kind, group and namespace beside the name refine it.
	Target string `json:"target"`
	// Optional references order the applies but are never waited for. So does a field `optional: true` beside the name.
	Optional bool `json:"optional,omitempty"`
	// Produces turns the row round: the object makes the target, a Secret. With no name at Path, it uses its own.
	Produces bool `json:"produces,omitempty"`
	// Passive says that objects of Kind run nothing, so that they may be applied early. Producers always are.
	Passive bool   `json:"passive,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

const podSpec = "PodSpec"

var builtInRules = slices.Concat(containerRules("containers"), containerRules("initContainers"), []Rule{
	{Kind: podSpec, Path: "serviceAccountName", Target: "ServiceAccount", Reason: "which runs as it"},
	{Kind: podSpec, Path: "serviceAccount", Target: "ServiceAccount", Reason: "which runs as it"},
	{Kind: podSpec, Path: "imagePullSecrets.name", Target: "Secret", Reason: pulls},
	{Kind: podSpec, Path: "priorityClassName", Target: priorityClass.String(), Reason: "which takes its priority from it"},
	{Kind: podSpec, Path: "runtimeClassName", Target: runtimeClass.String(), Reason: "which runs under it"},
	{Kind: podSpec, Path: "volumes.secret.secretName", Target: "Secret", Reason: mounts},
	{Kind: podSpec, Path: "volumes.configMap.name", Target: "ConfigMap", Reason: mounts},
	{Kind: podSpec, Path: "volumes.projected.sources.secret.name", Target: "Secret", Reason: mounts},
	{Kind: podSpec, Path: "volumes.projected.sources.configMap.name", Target: "ConfigMap", Reason: mounts},
	{Kind: podSpec, Path: "volumes.persistentVolumeClaim.claimName", Target: m.Claim.String(), Reason: mounts},
	{Kind: podSpec, Path: "volumes.ephemeral.volumeClaimTemplate.spec.storageClassName", Target: m.StorageClass.String(), Reason: storage},
	{Kind: podSpec, Path: "volumes.csi.volumeAttributes.secretProviderClass", Target: m.SecretProviderClass.String(), Reason: mounts},
	{Kind: podSpec, Path: "volumes.csi.nodePublishSecretRef.name", Target: "Secret", Reason: "which mounts a volume with it"},

	{Kind: m.StatefulSet.String(), Path: "spec.volumeClaimTemplates.spec.storageClassName", Target: m.StorageClass.String(), Reason: storage},
	{Kind: m.Claim.String(), Path: "spec.storageClassName", Target: m.StorageClass.String(), Reason: storage},
	{Kind: m.Claim.String(), Path: "spec.volumeName", Target: m.Volume.String(), Reason: "which binds to it"},
	{Kind: m.RoleBinding.String(), Path: "roleRef.name", Target: m.Role.String(), Reason: "which grants it"},
	{Kind: m.ClusterRoleBinding.String(), Path: "roleRef.name", Target: m.ClusterRole.String(), Reason: "which grants it"},

	{Kind: m.ExternalSecret.String(), Path: "spec.target.name", Target: "Secret", Produces: true},
	{Kind: m.SealedSecret.String(), Path: "metadata.name", Target: "Secret", Produces: true},
	{Kind: m.Certificate.String(), Path: "spec.secretName", Target: "Secret", Produces: true},
	{Kind: m.AWSSecret.String(), Path: "metadata.name", Target: "Secret", Produces: true},
	{Kind: m.SecretProviderClass.String(), Path: "spec.secretObjects.secretName", Target: "Secret", Produces: true},

	{Kind: m.ExternalSecret.String(), Path: "spec.secretStoreRef.name", Target: secretStore.String(), Reason: fetches},
	{Kind: m.ExternalSecret.String(), Path: "spec.data.sourceRef.storeRef.name", Target: secretStore.String(), Reason: fetches},
	{Kind: m.ExternalSecret.String(), Path: "spec.dataFrom.sourceRef.storeRef.name", Target: secretStore.String(), Reason: fetches},
	{Kind: m.ExternalSecret.String(), Path: "spec.target.template.templateFrom.configMap.name", Target: "ConfigMap", Reason: template},
	{Kind: m.ExternalSecret.String(), Path: "spec.target.template.templateFrom.secret.name", Target: "Secret", Reason: template},
	{Kind: m.Certificate.String(), Path: "spec.issuerRef.name", Target: issuer.String(), Reason: "which is issued by it"},
	{Kind: issuer.String(), Path: "spec.ca.secretName", Target: "Secret", Reason: "which signs with it"},
	{Kind: m.Application.String(), Path: "spec.project", Target: appProject.String(), Reason: "which belongs to it"},
})

const (
	mounts       = "which mounts it"
	pulls        = "which pulls images with it"
	accountPulls = "whose account pulls images with it"
	storage      = "which takes storage from it"
	fetches      = "which fetches from it"
	template     = "which takes its template from it"
)

func containerRules(list string) []Rule {
	const reads = "which reads it into its environment"
	return []Rule{
		{Kind: podSpec, Path: list + ".env.valueFrom.secretKeyRef.name", Target: "Secret", Reason: reads},
		{Kind: podSpec, Path: list + ".env.valueFrom.configMapKeyRef.name", Target: "ConfigMap", Reason: reads},
		{Kind: podSpec, Path: list + ".envFrom.secretRef.name", Target: "Secret", Reason: reads},
		{Kind: podSpec, Path: list + ".envFrom.configMapRef.name", Target: "ConfigMap", Reason: reads},
	}
}

// ParseRules reads users' rows for their own kinds: a YAML list of Rule.
func ParseRules(file string, data []byte) ([]Rule, error) {
	var rules []Rule
	text, err := m.Guard(data)
	if err == nil {
		err = yaml.UnmarshalStrict(text, &rules)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: reference rules: %w", file, err)
	}
	for i, rule := range rules {
		if err := rule.check(); err != nil {
			return nil, fmt.Errorf("%s: reference rule %d: %w", file, i+1, err)
		}
	}
	return rules, nil
}

// check refuses a rule that would silently find nothing.
func (rule Rule) check() error {
	switch {
	case rule.Kind == "" || rule.Path == "" || rule.Target == "":
		return errors.New("it needs a kind, a path and a target")
	case strings.ContainsAny(rule.Kind+rule.Target, "/ "):
		return errors.New("write its kind and target as Kind or Kind.group, with no version")
	case strings.ContainsAny(rule.Path, "[]*$ ") || slices.Contains(strings.Split(rule.Path, "."), ""):
		return fmt.Errorf("the path %q is not field names joined by dots; lists need no mark", rule.Path)
	case rule.Produces && rule.Target != m.Secret.Kind:
		return errors.New("only a Secret can be produced")
	}
	return cmp.Or(checkKind(rule.Kind), checkKind(rule.Target))
}

var kindAndGroup = regexp.MustCompile(`^[A-Z][A-Za-z0-9-]*(\.[a-z0-9.-]+)?$`)

// checkKind refuses a spelling with which a rule would never match.
func checkKind(kind string) error {
	for _, rule := range builtInRules {
		for _, known := range []string{rule.Kind, rule.Target} {
			if kind != known && strings.EqualFold(kind, known) {
				return fmt.Errorf("the kind %q is written %s", kind, known)
			}
		}
	}
	if !kindAndGroup.MatchString(kind) {
		return fmt.Errorf("%+q is no Kind or Kind.group, as in Workflow.argoproj.io", kind)
	}
	return nil
}

// Ref is one object's reference to another, which the app may or may not ship.
type Ref struct {
	Key      m.Key
	Optional bool
	// Keys are the entries that must exist in a Secret or ConfigMap.
	Keys   []string
	Reason string
	// grant marks a binding: a pod starts without it, but a hook cannot do its work.
	grant bool
}

// Blocks reports whether the object cannot start, or become ready, without the target.
// An Application can be created without its project, and Argo CD does not wait for it to be ready.
func (r Ref) Blocks() bool {
	return !r.Optional && !r.grant && r.Reason != pulls && r.Reason != accountPulls && r.Key.GroupKind() != appProject
}

// table holds the rules by the kind that they read.
type table map[string][]Rule

var builtInTable = newTable(nil)

func newTable(extra []Rule) table {
	t := table{}
	for _, rule := range slices.Concat(builtInRules, extra) {
		t[rule.Kind] = append(t[rule.Kind], rule)
	}
	return t
}

func (t table) passive(gk schema.GroupKind) bool {
	return passiveKinds.Has(gk) || slices.ContainsFunc(t[gk.String()], func(r Rule) bool { return r.Passive || r.Produces })
}

// PodRefs returns what a live pod refers to.
func PodRefs(pod *m.Live) []Ref {
	refs, _ := builtInTable.read(pod.Key(), pod.Object, m.PodSpecs(pod.Object))
	return refs
}

// read applies the table to one object.
func (t table) read(key m.Key, content map[string]any, pods []map[string]any) (refs []Ref, produces []m.Key) {
	for _, rule := range t[key.GroupKind().String()] {
		found := rule.find(content, key.Namespace)
		if !rule.Produces {
			refs = append(refs, found...)
			continue
		}
		if len(found) == 0 && key.GroupKind() != m.SecretProviderClass {
			produces = append(produces, m.Key{Kind: m.Secret.Kind, Namespace: key.Namespace, Name: key.Name})
		}
		for _, ref := range found {
			produces = append(produces, ref.Key)
		}
	}
	for _, pod := range pods {
		pod = withoutShadowedVolumes(pod, content)
		for _, rule := range t[podSpec] {
			refs = append(refs, rule.find(pod, key.Namespace)...)
		}
		if m.String(pod, "serviceAccountName") == "" && m.String(pod, "serviceAccount") == "" {
			refs = append(refs, Ref{Key: accountKey(key.Namespace, ""), Optional: true, Reason: "which runs as it"})
		}
	}
	return mergeRefs(append(refs, credentialRefs(key, content)...)), produces
}

func accountKey(namespace, name string) m.Key {
	return m.Key{Kind: m.ServiceAccount.Kind, Namespace: namespace, Name: cmp.Or(name, "default")}
}

func (rule Rule) find(content map[string]any, namespace string) (refs []Ref) {
	parent, field := "", rule.Path
	if i := strings.LastIndexByte(rule.Path, '.'); i >= 0 {
		parent, field = rule.Path[:i], rule.Path[i+1:]
	}
	m.Visit(content, parent, func(holder any) {
		m.Visit(m.Field(holder, field), "", func(value any) {
			if name, _ := value.(string); name != "" {
				refs = append(refs, rule.ref(holder, field, name, namespace))
			}
		})
	})
	return refs
}

func (rule Rule) ref(holder any, field, name, namespace string) Ref {
	gk := schema.ParseGroupKind(rule.Target)
	if field == "name" && rule.Path != "metadata.name" {
		gk.Kind, gk.Group = cmp.Or(m.String(holder, "kind"), gk.Kind), cmp.Or(m.String(holder, "group"), gk.Group)
		namespace = cmp.Or(m.String(holder, "namespace"), namespace)
	}
	if !m.GuessNamespaced(gk) {
		namespace = ""
	}
	ref := Ref{
		Key:      m.Key{Group: gk.Group, Kind: gk.Kind, Namespace: namespace, Name: name},
		Optional: rule.Optional || m.Field(holder, "optional") == true,
		Reason:   cmp.Or(rule.Reason, "which refers to it"),
	}
	for _, path := range []string{"key", "items.key"} {
		m.Visit(holder, path, func(key any) {
			if text, ok := key.(string); ok && !ref.Optional {
				ref.Keys = append(ref.Keys, text)
			}
		})
	}
	return ref
}

// withoutShadowedVolumes drops the volumes that a StatefulSet's claim templates replace.
func withoutShadowedVolumes(pod, content map[string]any) map[string]any {
	claims := m.List(content, "spec", "volumeClaimTemplates")
	if len(claims) == 0 {
		return pod
	}
	visible := maps.Clone(pod)
	visible["volumes"] = slices.DeleteFunc(slices.Clone(m.List(pod, "volumes")), func(volume any) bool {
		return slices.ContainsFunc(claims, func(claim any) bool { return m.String(claim, "metadata", "name") == m.String(volume, "name") })
	})
	return visible
}

// credentialRefs finds the references that no fixed path reaches: a token's account, and the
// credentials of a store or issuer, whose place differs with each provider.
func credentialRefs(key m.Key, content map[string]any) (refs []Ref) {
	switch key.GroupKind() {
	case m.Secret:
		if name := m.String(content, "metadata", "annotations", "kubernetes.io/service-account.name"); name != "" {
			refs = append(refs, Ref{Key: accountKey(key.Namespace, name), Reason: "which holds its token"})
		}
	case secretStore, clusterStore, issuer, clusterIssuer:
		var walk func(field string, value any)
		walk = func(field string, value any) {
			target := m.Key{Kind: m.Secret.Kind, Namespace: cmp.Or(m.String(value, "namespace"), key.Namespace), Name: m.String(value, "name")}
			if field == "serviceAccountRef" {
				target.Kind = m.ServiceAccount.Kind
			}
			if target.Name != "" && (field == "serviceAccountRef" || m.String(value, "key") != "") {
				refs = append(refs, Ref{Key: target, Optional: true, Reason: "which signs in with it"})
			}
			for child := range m.Map(value) {
				m.Visit(m.Field(value, child), "", func(item any) { walk(child, item) })
			}
		}
		walk("spec", content["spec"])
	}
	return refs
}

// mergeRefs leaves one reference per target, in key order. A required one beats an optional one.
func mergeRefs(refs []Ref) []Ref {
	slices.SortFunc(refs, func(a, b Ref) int { return cmp.Or(a.Key.Compare(b.Key), cmp.Compare(a.Reason, b.Reason)) })
	var merged []Ref
	for _, ref := range refs {
		if n := len(merged); n == 0 || merged[n-1].Key != ref.Key {
			merged = append(merged, ref)
			continue
		}
		last := &merged[len(merged)-1]
		last.Optional, last.Keys = last.Optional && ref.Optional, slices.Concat(last.Keys, ref.Keys)
	}
	for i := range merged {
		slices.Sort(merged[i].Keys)
		merged[i].Keys = slices.Compact(merged[i].Keys)
	}
	return merged
}
