package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	m "foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/testing/testapp"
)

func inPod(fields string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: x}, spec: {containers: [{name: c}], " + fields + "}}"
}

func inContainer(fields string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: x}, spec: {containers: [{name: c}, {" + fields + "}]}}"
}

func inInit(fields string) string   { return inPod("initContainers: [{" + fields + "}]") }
func inVolume(fields string) string { return inPod("volumes: [{name: v, " + fields + "}]") }

func object(version, kind, fields string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: x}, %s}", version, kind, fields)
}

func externalSecret(spec string) string {
	return object("external-secrets.io/v1", "ExternalSecret", "spec: {"+spec+"}")
}

func claimWith(spec string) string  { return object("v1", "PersistentVolumeClaim", "spec: {"+spec+"}") }
func volumeWith(spec string) string { return object("v1", "PersistentVolume", "spec: {"+spec+"}") }

const rbacV1 = "rbac.authorization.k8s.io/v1"

// referenceFixtures are written from each kind's own schema, not from the table's paths.
var referenceFixtures = []struct{ manifest, want string }{
	{inContainer("env: [{valueFrom: {secretKeyRef: {name: t, key: k}}}]"), "Secret/shop/t [k]"},
	{
		inContainer("env: [{valueFrom: {configMapKeyRef: {name: t, key: k, optional: true}}}]"),
		"ConfigMap/shop/t optional",
	},
	{inContainer("envFrom: [{secretRef: {name: t}}]"), "Secret/shop/t"},
	{inContainer("envFrom: [{configMapRef: {name: t}}]"), "ConfigMap/shop/t"},
	{inContainer("envFrom: [{secretRef: {name: t, optional: true}}], " +
		"env: [{valueFrom: {secretKeyRef: {name: t, key: k}}}]"), "Secret/shop/t [k]"},
	{inInit("env: [{valueFrom: {secretKeyRef: {name: t, key: k}}}]"), "Secret/shop/t [k]"},
	{inInit("env: [{valueFrom: {configMapKeyRef: {name: t, key: k}}}]"), "ConfigMap/shop/t [k]"},
	{inInit("envFrom: [{secretRef: {name: t}}]"), "Secret/shop/t"},
	{inInit("envFrom: [{configMapRef: {name: t}}]"), "ConfigMap/shop/t"},
	{inPod("serviceAccountName: t"), "ServiceAccount/shop/t"},
	{inPod("serviceAccount: t"), "ServiceAccount/shop/t"},
	{inPod("imagePullSecrets: [{name: t}]"), "Secret/shop/t"},
	{inPod("priorityClassName: t"), "PriorityClass.scheduling.k8s.io//t"},
	{inPod("runtimeClassName: t"), "RuntimeClass.node.k8s.io//t"},
	{inVolume("secret: {secretName: t, items: [{key: b}, {key: a}]}"), "Secret/shop/t [a b]"},
	{inVolume("configMap: {name: t}"), "ConfigMap/shop/t"},
	{inVolume("projected: {sources: [{secret: {name: t}}]}"), "Secret/shop/t"},
	{inVolume("projected: {sources: [{configMap: {name: t}}]}"), "ConfigMap/shop/t"},
	{inVolume("persistentVolumeClaim: {claimName: t}"), "PersistentVolumeClaim/shop/t"},
	{inVolume("ephemeral: {volumeClaimTemplate: {spec: {storageClassName: t}}}"), "StorageClass.storage.k8s.io//t"},
	{
		inVolume("csi: {volumeAttributes: {secretProviderClass: t}}"),
		"SecretProviderClass.secrets-store.csi.x-k8s.io/shop/t",
	},
	{inVolume("csi: {nodePublishSecretRef: {name: t}}"), "Secret/shop/t"},
	{
		object("example.com/v1", "Runner",
			"spec: {pools: [{pod: {containers: [{envFrom: [{secretRef: {name: t}}]}]}}]}"), "Secret/shop/t",
	},
	{object("apps/v1", "StatefulSet", `spec: {
			volumeClaimTemplates: [{metadata: {name: v}, spec: {storageClassName: t}}],
		template: {spec: {containers: [{name: c}],
				volumes: [{name: v, persistentVolumeClaim: {claimName: shadowed}}]}}}`),
		"StorageClass.storage.k8s.io//t"},
	{object("v1", "PersistentVolumeClaim", "spec: {storageClassName: t}"), "StorageClass.storage.k8s.io//t"},
	{object("v1", "PersistentVolumeClaim", "spec: {volumeName: t}"), "PersistentVolume//t"},
	{inPod("resourceClaims: [{name: c, resourceClaimName: t}]"), "ResourceClaim.resource.k8s.io/shop/t"},
	{inPod("resourceClaims: [{resourceClaimTemplateName: t}]"), "ResourceClaimTemplate.resource.k8s.io/shop/t"},
	{inVolume("azureFile: {secretName: t}"), "Secret/shop/t"},
	{inVolume("iscsi: {secretRef: {name: t}}"), "Secret/shop/t"},
	{inVolume("flexVolume: {secretRef: {name: t}}"), "Secret/shop/t"},
	{claimWith("volumeAttributesClassName: t"), "VolumeAttributesClass.storage.k8s.io//t"},
	{claimWith("dataSource: {kind: PersistentVolumeClaim, name: t}"), "PersistentVolumeClaim/shop/t"},
	{claimWith("dataSourceRef: {apiGroup: example.com, kind: Backup, name: t}"), "Backup.example.com/shop/t"},
	{volumeWith("csi: {nodePublishSecretRef: {name: t, namespace: ns}}"), "Secret/ns/t"},
	{volumeWith("csi: {nodeStageSecretRef: {name: t, namespace: ns}}"), "Secret/ns/t"},
	{volumeWith("csi: {controllerPublishSecretRef: {name: t, namespace: ns}}"), "Secret/ns/t"},
	{object("storage.k8s.io/v1", "StorageClass", `parameters: {csi.storage.k8s.io/provisioner-secret-name: t,
		csi.storage.k8s.io/provisioner-secret-namespace: ns}`), "Secret/ns/t optional"},
	{object(rbacV1, "RoleBinding", "roleRef: {kind: Role, name: t}"), "Role.rbac.authorization.k8s.io/shop/t"},
	{
		object(rbacV1, "RoleBinding", "roleRef: {kind: ClusterRole, name: t}"),
		"ClusterRole.rbac.authorization.k8s.io//t",
	},
	{
		object(rbacV1, "ClusterRoleBinding", "roleRef: {kind: ClusterRole, name: t}"),
		"ClusterRole.rbac.authorization.k8s.io//t",
	},
	{externalSecret("target: {name: t}"), "makes Secret/shop/t"},
	{
		externalSecret("secretStoreRef: {name: t, kind: ClusterSecretStore}"),
		"ClusterSecretStore.external-secrets.io//t, makes Secret/shop/x",
	},
	{
		externalSecret("data: [{sourceRef: {storeRef: {name: t}}}]"),
		"SecretStore.external-secrets.io/shop/t, makes Secret/shop/x",
	},
	{
		externalSecret("dataFrom: [{sourceRef: {storeRef: {name: t}}}]"),
		"SecretStore.external-secrets.io/shop/t, makes Secret/shop/x",
	},
	{
		externalSecret("target: {template: {templateFrom: [{configMap: {name: t}}]}}"),
		"ConfigMap/shop/t, makes Secret/shop/x",
	},
	{externalSecret("target: {template: {templateFrom: [{secret: {name: t}}]}}"), "Secret/shop/t, makes Secret/shop/x"},
	{object("bitnami.com/v1alpha1", "SealedSecret", "spec: {}"), "makes Secret/shop/x"},
	{object("mumoshu.github.io/v1alpha1", "AWSSecret", "spec: {}"), "makes Secret/shop/x"},
	{
		object("secrets-store.csi.x-k8s.io/v1", "SecretProviderClass", "spec: {secretObjects: [{secretName: t}]}"),
		"makes Secret/shop/t",
	},
	{object("secrets-store.csi.x-k8s.io/v1", "SecretProviderClass", "spec: {}"), ""},
	{
		object("cert-manager.io/v1", "Certificate", "spec: {secretName: t, issuerRef: {name: i}}"),
		"Issuer.cert-manager.io/shop/i, makes Secret/shop/t",
	},
	{
		object("argoproj.io/v1alpha1", "Rollout", "spec: {workloadRef: {kind: Deployment, name: t}}"),
		"Deployment.apps/shop/t",
	},
	{object("argoproj.io/v1alpha1", "Application", "spec: {project: t}"), "AppProject.argoproj.io/shop/t"},
	{object("cert-manager.io/v1", "Issuer", "spec: {ca: {secretName: t}}"), "Secret/shop/t"},
	{object("external-secrets.io/v1", "SecretStore",
		"spec: {provider: {vault: {auth: {tokenSecretRef: {name: t, key: k}}}}}"), "Secret/shop/t optional"},
	{object("external-secrets.io/v1", "ClusterSecretStore",
		"spec: {provider: {aws: {auth: {jwt: {serviceAccountRef: {name: t, namespace: ns}}}}}}"),
		"ServiceAccount/ns/t optional"},
	{
		"{apiVersion: v1, kind: Secret, metadata: {name: x, annotations: {kubernetes.io/service-account.name: t}}}",
		"ServiceAccount/shop/t",
	},
}

// describeRefs leaves out the default account, which every pod has.
func describeRefs(refs []Ref, produces []m.Key) string {
	var parts []string
	for _, ref := range refs {
		switch {
		case ref.Key.Name == "default":
		case ref.Optional:
			parts = append(parts, ref.Key.ID()+" optional")
		case ref.Keys != nil:
			parts = append(parts, fmt.Sprint(ref.Key.ID(), " ", ref.Keys))
		default:
			parts = append(parts, ref.Key.ID())
		}
	}
	for _, key := range produces {
		parts = append(parts, "makes "+key.ID())
	}
	return strings.Join(parts, ", ")
}

func TestReferences(t *testing.T) {
	for _, fixture := range referenceFixtures {
		r := load(parse(fixture.manifest)...).Resources[0]
		if got := describeRefs(r.Refs, r.Produces); got != fixture.want {
			t.Errorf("%s\ngot  %s\nwant %s", fixture.manifest, got, fixture.want)
		}
	}
}

// A row counts as covered if some fixture gives another result without it.
func TestOnlyAUseBesidesPullingImagesBlocksAPod(t *testing.T) {
	for use, want := range map[string]bool{
		"priority: 1": false,
		"initContainers: [{envFrom: [{secretRef: {name: t}}]}]": true,
		"volumes: [{secret: {secretName: t}}]":                  true,
		"volumes: [{secret: {secretName: t, optional: true}}]":  false,
	} {
		var parser m.Parser
		if err := parser.Add("pod.yaml", []byte(inPod("imagePullSecrets: [{name: t}], "+use))); err != nil {
			t.Fatal(err)
		}
		refs := PodRefs(&m.Live{Unstructured: parser.Objects[0].Unstructured})
		if got := slices.ContainsFunc(refs, Ref.Blocks); got != want {
			t.Errorf("%s: blocks is %t in %+v", use, got, refs)
		}
	}
}

func TestEveryRowHasAFixture(t *testing.T) {
	for _, row := range builtInRules {
		without := newTable(nil)
		without[row.Kind] = slices.DeleteFunc(without[row.Kind], func(r Rule) bool { return r == row })
		covered := false
		for _, fixture := range referenceFixtures {
			o := load(parse(fixture.manifest)...).Resources[0].Manifest
			covered = covered || describeRefs(without.read(o.Key(), o.Object, m.PodSpecs(o.Object))) != fixture.want
		}
		if !covered {
			t.Errorf("no fixture needs the row %s %s", row.Kind, row.Path)
		}
	}
}

func TestAWorkloadNeedsWhatItsAccountStandsFor(t *testing.T) {
	binding := func(name, subject string) string {
		return fmt.Sprintf("---\n{apiVersion: %s, kind: RoleBinding, metadata: {name: %s}, subjects: [%s]}\n", rbacV1,
			name, subject)
	}
	app := load(parse(inPod("serviceAccountName: x") + "\n---\n" +
		object("v1", "ServiceAccount", "imagePullSecrets: [{name: pull}]") + "\n" +
		binding("account", "{kind: ServiceAccount, name: x}") +
		binding("group", "{kind: Group, name: 'system:serviceaccounts:shop'}") +
		binding("user", "{kind: User, name: 'system:serviceaccount:shop:x'}") +
		binding("elsewhere", "{kind: ServiceAccount, name: x, namespace: other}"))...)
	var got []string
	for _, ref := range app.Resources[0].Refs {
		got = append(got, ref.Key.String())
	}
	want := []string{"RoleBinding/account", "RoleBinding/group", "RoleBinding/user", "Secret/pull", "ServiceAccount/x"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestUsersRules(t *testing.T) {
	t.Run("a passive kind moves, even if its name hides that it is cluster-wide", func(t *testing.T) {
		rules := must(ParseRules("rules.yaml",
			[]byte("\ufeff- {kind: Gadget.example.com, path: spec.widgets, target: Widget.example.com}\r\n"+
				"- {kind: Widget.example.com, path: spec.secret, target: Secret, passive: true}\r\n")))
		crd := testapp.Widgets()
		m.Map(crd, "spec")["scope"] = "Cluster"
		objects := append(parse("{apiVersion: example.com/v1, kind: Gadget, "+
			"metadata: {name: g, annotations: {argocd.argoproj.io/hook: PreSync}}, spec: {widgets: [w]}}"),
			testapp.Object("Widget/w", nil), testapp.Object("CustomResourceDefinition/widgets", crd))
		text := must(ForSync(Input{App: must(Load(objects, Settings{Owner: testapp.Owner, Rules: rules}))})).Text()
		if !strings.Contains(text, "Widget/w: before Gadget/g, which refers to it (early)") {
			t.Error(text)
		}
	})
	for text, want := range map[string]string{
		"- {kind: A, path: a}":                                    "rule 1: it needs a kind, a path and a target",
		"- {kind: A, path: 'a[*].b', target: Secret}":             "lists need no mark",
		"- {kind: A, path: a, target: Configmap}":                 "is written ConfigMap",
		"- {kind: workflows.argoproj.io, path: a, target: A}":     "is no Kind or Kind.group",
		"- {kind: A, path: .a, target: Secret}":                   "joined by dots",
		"- {kind: example.com/v1/A, path: a, target: Secret}":     "no version",
		"- {kind: A, path: a, target: ConfigMap, produces: true}": "only a Secret",
		"- {kind: A, path: a, target: Secret, optinal: true}":     "optinal",
	} {
		t.Run("refuses "+text, func(t *testing.T) {
			_, err := ParseRules("rules.yaml", []byte(text))
			wantError(t, err, "rules.yaml", want)
		})
	}
}
