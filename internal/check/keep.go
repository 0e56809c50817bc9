package check

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/cluster"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
)

// Keep is a part of the installation, besides its apps, that needs someone's hand.
type Keep struct {
	Subject string `json:"subject"`
	Advice  string `json:"advice"`
	// Because names the apps, objects or keys that show it.
	Because []string `json:"because"`
}

func (k Keep) String() string { return k.Subject + " (" + plan.List(k.Because) + "): " + k.Advice }

func (k Keep) shownBy(name string) Keep {
	k.Because = []string{name}
	return k
}

var (
	keepDex = Keep{
		Subject: "Dex", Advice: "Foresail runs no Dex. Run it yourself, or point oidc.config at your provider",
	}
	keepPlugins = Keep{Subject: "Plugins", Advice: "move their sidecars from argocd-repo-server to Foresail's pods"}

	keepImageUpdater = Keep{
		Subject: "Argo CD Image Updater",
		Advice:  "keep it. Foresail follows what it writes to Git or to Applications",
	}
	keepSets = Keep{
		Subject: "ApplicationSet controller",
		Advice:  "all sets move at once. Until they do, keep argocd-applicationset-controller and argocd-repo-server",
	}
	keepNotifications = Keep{
		Subject: "Notifications",
		Advice:  "keep argocd-notifications-cm and its Secret, and let only one of the two tools send",
	}
	keepNamespaces = Keep{
		Subject: "Applications in other namespaces", Advice: "give Foresail --application-namespaces",
	}
	keepSelf = Keep{
		Subject: "Argo CD deploys itself",
		Advice:  "scale it down in Git, or self-heal starts it again. Keep its CRDs and settings in that app",
	}
	keepOperator = Keep{
		Subject: "Argo CD's operator",
		Advice:  "it writes argocd-cm and owns the settings. Copy those to Git before you delete the ArgoCD object",
	}
	keepUI = Keep{
		Subject: "Additions to Argo CD's UI",
		Advice:  "Foresail's UI has no extensions, terminal, badges or deep links",
	}
	keepPrograms = Keep{
		Subject: "Credential programs of clusters", Advice: "add them to Foresail's image",
	}
	keepIdentity = Keep{
		Subject: "Cloud identity", Advice: "give Foresail's pods Argo CD's identity for these clusters",
	}
)

func mergeKeeps(keeps []Keep) []Keep {
	merged := []Keep{}
	for _, keep := range keeps {
		i := slices.IndexFunc(merged, func(k Keep) bool { return k.Subject == keep.Subject && k.Advice == keep.Advice })
		if i < 0 {
			merged = append(merged, keep)
		} else {
			merged[i].Because = append(merged[i].Because, keep.Because...)
		}
	}
	for i := range merged {
		slices.Sort(merged[i].Because)
		merged[i].Because = slices.Compact(merged[i].Because)
	}
	slices.SortStableFunc(merged, func(a, b Keep) int { return cmp.Compare(a.Subject, b.Subject) })
	return merged
}

// keepsOfSettings reads the catalog, and the ConfigMaps that it was made from.
func keepsOfSettings(catalog *settings.Catalog, unread []settings.Unread) (keeps []Keep) {
	for _, key := range slices.Sorted(maps.Keys(catalog.Data)) {
		value := strings.TrimSpace(catalog.Data[key])
		switch {
		case value == "" || value == "false":
		case key == "dex.config":
			keeps = append(keeps, keepDex.shownBy(key))
		case key == "exec.enabled", key == "statusbadge.enabled", strings.HasPrefix(key, "extension.config"),
			strings.HasSuffix(key, ".links"):
			keeps = append(keeps, keepUI.shownBy(key))
		}
	}
	for _, u := range unread {
		keep := Keep{Subject: "A setting that is not read", Advice: u.Instead}
		keeps = append(keeps, keep.shownBy(u.ConfigMap.GetName()+": "+u.Key))
	}
	for _, secret := range catalog.Clusters {
		switch program := credentialProgram(secret); program {
		case "":
		case cluster.AuthProgram:
			keeps = append(keeps, keepIdentity.shownBy("Secret/"+secret.Name))
		default:
			keeps = append(keeps, keepPrograms.shownBy(program))
		}
	}
	return keeps
}

// credentialProgram returns the program that a cluster Secret logs in with, or "".
func credentialProgram(secret settings.Secret) string {
	var config struct {
		AWSAuthConfig      *struct{}
		ExecProviderConfig struct{ Command string }
	}
	_ = json.Unmarshal([]byte(secret.Get("config")), &config) // a connection reports it
	if config.AWSAuthConfig != nil {
		return cluster.AuthProgram
	}
	return config.ExecProviderConfig.Command
}

func keepsOfApplication(app *argo.Application, controllerNamespace string) (keeps []Keep) {
	for key := range app.Annotations {
		switch prefix, _, _ := strings.Cut(key, "/"); prefix {
		case "argocd-image-updater.argoproj.io":
			keeps = append(keeps, keepImageUpdater.shownBy(app.Name))
		case "notifications.argoproj.io":
			keeps = append(keeps, keepNotifications.shownBy(app.Name))
		}
	}
	if usesPlugin(app) {
		keeps = append(keeps, keepPlugins.shownBy(app.Name))
	}
	if app.Namespace != controllerNamespace {
		keeps = append(keeps, keepNamespaces.shownBy(app.Namespace))
	}
	return keeps
}

func keepsOfManifests(title string, app *plan.App) (keeps []Keep) {
	for _, r := range app.Resources {
		keeps = append(keeps, keepsOfObject(r.Key, r.Source.Object)...)
		if plan.LongRunning(r.Key.GroupKind()) && strings.HasSuffix(r.Key.Name, "argocd-application-controller") {
			keeps = append(keeps, keepSelf.shownBy(title))
		}
	}
	return keeps
}

// keepsOfObject recognises the parts of Argo CD, in a render or in a cluster.
func keepsOfObject(key manifest.Key, content map[string]any) (keeps []Keep) {
	isWorkload := plan.LongRunning(key.GroupKind())
	switch {
	case key.Kind == "ArgoCD" && key.Group == manifest.Application.Group:
		keeps = append(keeps, keepOperator.shownBy(key.String()))
		if manifest.Field(content, "spec", "sso", "dex") != nil || manifest.Field(content, "spec", "dex") != nil {
			keeps = append(keeps, keepDex.shownBy(key.String()))
		}
	case key.Kind == "ImageUpdater", isWorkload && strings.Contains(key.Name, "argocd-image-updater"):
		keeps = append(keeps, keepImageUpdater.shownBy(key.String()))
	case key.Name == "argocd-notifications-cm" && len(manifest.Map(content, "data")) > 0:
		keeps = append(keeps, keepNotifications.shownBy(key.String()))
	case isWorkload && strings.HasSuffix(key.Name, "repo-server"):
		for _, container := range manifest.List(content, "spec", "template", "spec", "containers") {
			command := slices.Concat(manifest.List(container, "command"), manifest.List(container, "args"))
			servesPlugin := func(word any) bool { return strings.Contains(manifest.String(word), "argocd-cmp-server") }
			if slices.ContainsFunc(command, servesPlugin) {
				keeps = append(keeps, keepPlugins.shownBy("the sidecar "+manifest.String(container, "name")))
			}
		}
	}
	return keeps
}
