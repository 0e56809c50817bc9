package store

import (
	"context"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"foresail.dev/foresail/internal/kube"
)

// applicationAnnotation has the NAMESPACE/NAME of the Application whose state a Secret holds.
// The instance does not tell that: a command-line app and another controller's Application may have the same.
const applicationAnnotation = "foresail.dev/application"

// ForApplication is New for the state of an Application, which Applications then finds.
func ForApplication(client *kube.Client, namespace, instance string, application types.NamespacedName) *Store {
	s := New(client, namespace, instance)
	s.annotations = map[string]string{applicationAnnotation: application.String()}
	return s
}

// Applications returns those that have state in a namespace, each with the time when its newest Secret was created.
func Applications(
	ctx context.Context, client *kube.Client, namespace string,
) (map[types.NamespacedName]time.Time, error) {
	found := map[types.NamespacedName]time.Time{}
	query := kube.Query{Type: kube.Secrets, Namespace: namespace, Labels: RoleLabel + " in (head,attachment)"}
	secrets, err := client.ListMetadata(ctx, query, 0, "")
	for _, secret := range secrets.Items {
		home, name, _ := strings.Cut(secret.Annotation(applicationAnnotation), "/")
		key := types.NamespacedName{Namespace: home, Name: name}
		if created := secret.GetCreationTimestamp().Time; name != "" && created.After(found[key]) {
			found[key] = created
		}
	}
	return found, err
}
