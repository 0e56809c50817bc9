package plan

import (
	"slices"

	m "foresail.dev/foresail/internal/manifest"
)

const (
	podSpec             = "PodSpec"
	attributesClass     = "VolumeAttributesClass.storage.k8s.io"
	deviceClaim         = "ResourceClaim.resource.k8s.io"
	deviceClaimTemplate = "ResourceClaimTemplate.resource.k8s.io"
)

// The reasons that several rules share.
const (
	runsAs       = "which runs as it"
	reads        = "which reads it into its environment"
	mounts       = "which mounts it"
	mountsWith   = "which mounts a volume with it"
	pulls        = "which pulls images with it"
	accountPulls = "whose account pulls images with it"
	takesStorage = "which takes storage from it"
	binds        = "which binds to it"
	copies       = "which is filled from it"
	driverUses   = "whose driver signs in with it"
	fetches      = "which fetches from it"
	templates    = "which takes its template from it"
)

// builtInRules is the table of references. producers.go has the operators that a path cannot describe.
var builtInRules = slices.Concat(
	rows(podSpec, secretKind, reads,
		"containers.env.valueFrom.secretKeyRef.name", "containers.envFrom.secretRef.name",
		"initContainers.env.valueFrom.secretKeyRef.name", "initContainers.envFrom.secretRef.name"),
	rows(podSpec, configMapKind, reads,
		"containers.env.valueFrom.configMapKeyRef.name", "containers.envFrom.configMapRef.name",
		"initContainers.env.valueFrom.configMapKeyRef.name", "initContainers.envFrom.configMapRef.name"),
	rows(podSpec, m.ServiceAccount.Kind, runsAs, "serviceAccountName", "serviceAccount"),
	[]Rule{{Kind: podSpec, Path: "imagePullSecrets.name", Target: secretKind, Reason: pulls, pull: true}},
	rows(podSpec, priorityClass.String(), "which takes its priority from it", "priorityClassName"),
	rows(podSpec, runtimeClass.String(), "which runs under it", "runtimeClassName"),
	rows(podSpec, deviceClaim, "which claims devices with it", "resourceClaims.resourceClaimName"),
	rows(podSpec, deviceClaimTemplate, "which claims devices with it", "resourceClaims.resourceClaimTemplateName"),
	rows(podSpec, secretKind, mounts, "volumes.secret.secretName", "volumes.projected.sources.secret.name"),
	rows(podSpec, configMapKind, mounts, "volumes.configMap.name", "volumes.projected.sources.configMap.name"),
	rows(podSpec, m.Claim.Kind, mounts, "volumes.persistentVolumeClaim.claimName"),
	rows(podSpec, m.SecretProviderClass.String(), mounts, "volumes.csi.volumeAttributes.secretProviderClass"),
	rows(podSpec, secretKind, mountsWith, "volumes.csi.nodePublishSecretRef.name", "volumes.azureFile.secretName",
		"volumes.iscsi.secretRef.name", "volumes.flexVolume.secretRef.name"),
	rows(podSpec, m.StorageClass.String(), takesStorage, "volumes.ephemeral.volumeClaimTemplate.spec.storageClassName"),

	rows(m.StatefulSet.String(), m.StorageClass.String(), takesStorage,
		"spec.volumeClaimTemplates.spec.storageClassName"),
	rows(m.Claim.Kind, m.StorageClass.String(), takesStorage, "spec.storageClassName"),
	rows(m.Claim.Kind, attributesClass, "which takes its attributes from it", "spec.volumeAttributesClassName"),
	rows(m.Claim.Kind, m.Volume.Kind, binds, "spec.volumeName"),
	[]Rule{
		{Kind: m.Claim.Kind, Path: "spec.dataSource.name", Target: m.Claim.Kind, Reason: copies, dataSource: true},
		{Kind: m.Claim.Kind, Path: "spec.dataSourceRef.name", Target: m.Claim.Kind, Reason: copies, dataSource: true},
	},
	rows(m.Volume.Kind, secretKind, driverUses, "spec.csi.nodePublishSecretRef.name",
		"spec.csi.nodeStageSecretRef.name",
		"spec.csi.controllerPublishSecretRef.name"),

	rows(m.RoleBinding.String(), m.Role.String(), "which grants it", "roleRef.name"),
	rows(m.ClusterRoleBinding.String(), m.ClusterRole.String(), "which grants it", "roleRef.name"),

	[]Rule{
		{Kind: m.ExternalSecret.String(), Path: "spec.target.name", Target: secretKind, Produces: true},
		{Kind: m.SealedSecret.String(), Path: "metadata.name", Target: secretKind, Produces: true},
		{Kind: m.Certificate.String(), Path: "spec.secretName", Target: secretKind, Produces: true},
		{Kind: m.AWSSecret.String(), Path: "metadata.name", Target: secretKind, Produces: true},
		{
			Kind:     m.SecretProviderClass.String(),
			Path:     "spec.secretObjects.secretName",
			Target:   secretKind,
			Produces: true,
		},
	},
	rows(m.ExternalSecret.String(), secretStore.String(), fetches,
		"spec.secretStoreRef.name", "spec.data.sourceRef.storeRef.name", "spec.dataFrom.sourceRef.storeRef.name"),
	rows(m.ExternalSecret.String(), configMapKind, templates, "spec.target.template.templateFrom.configMap.name"),
	rows(m.ExternalSecret.String(), secretKind, templates, "spec.target.template.templateFrom.secret.name"),
	rows(m.Certificate.String(), issuer.String(), "which is issued by it", "spec.issuerRef.name"),
	rows(issuer.String(), secretKind, "which signs with it", "spec.ca.secretName"),
	rows(rolloutKind, m.Deployment.String(), "which takes its pods from it", "spec.workloadRef.name"),
	rows(m.Application.String(), m.AppProject.String(), "which belongs to it", "spec.project"),
)

// rows returns a rule for each path by which one kind refers to another.
func rows(kind, target, reason string, paths ...string) (rules []Rule) {
	for _, path := range paths {
		rules = append(rules, Rule{Kind: kind, Path: path, Target: target, Reason: reason})
	}
	return rules
}
