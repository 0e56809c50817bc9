package bench

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "foresail.dev/foresail/internal/testing/testsync"
)

// unit is the four objects of a small service. Its Deployment has no replicas, so that no pod is timed.
func unit(name, value string) Docs {
	return Docs{Account(name), ConfigMap(name, "VALUE="+value), Service(name),
		Deployment(name, "ServiceAccount/"+name, "ConfigMap/"+name).Merge("spec: {replicas: 0}")}
}

// The places of two objects in a unit.
const configIndex, serviceIndex = 1, 2

func wide(objects int) (docs Docs) {
	for n := range objects / 4 {
		docs = append(docs, unit(fmt.Sprint("unit-", n), "1")...)
	}
	return docs
}

// waves are 20 of 5 ConfigMaps each.
func waves() (docs Docs) {
	for n := range 100 {
		docs = append(docs, ConfigMap(fmt.Sprint("step-", n)).Wave(n/5))
	}
	return docs
}

// clutter adds 20,000 Secrets and ConfigMaps of 1 KiB that belong to no app, in a namespace of their own.
func (l *lab) clutter() {
	var group errgroup.Group
	group.SetLimit(16)
	namespace, core, data := l.Namespace(l.b), l.Client.CoreV1(), map[string]string{"value": strings.Repeat("x", 1<<10)}
	for n := range 10_000 {
		group.Go(func() error {
			meta := metav1.ObjectMeta{Name: fmt.Sprint("unrelated-", n)}
			_, err := core.Secrets(namespace).Create(l.b.Context(),
				&corev1.Secret{ObjectMeta: meta, StringData: data}, metav1.CreateOptions{})
			if err == nil {
				_, err = core.ConfigMaps(namespace).Create(l.b.Context(),
					&corev1.ConfigMap{ObjectMeta: meta, Data: data}, metav1.CreateOptions{})
			}
			return err
		})
	}
	l.check(group.Wait())
}

// settle checks that a tool did its work, and lets the cluster's own controllers finish before the next timing.
func (l *lab) settle(namespace string, docs Docs) {
	configs, err := l.Client.CoreV1().ConfigMaps(namespace).List(l.b.Context(),
		metav1.ListOptions{FieldSelector: "metadata.name!=kube-root-ca.crt"})
	if l.check(err); len(configs.Items) != strings.Count(docs.String(), "kind: ConfigMap") {
		l.b.Fatalf("%s has %d ConfigMaps", namespace, len(configs.Items))
	}
	for busy := true; busy; time.Sleep(time.Second) {
		list, err := l.Client.AppsV1().Deployments(namespace).List(l.b.Context(), metav1.ListOptions{})
		if l.check(err); len(list.Items) != strings.Count(docs.String(), "kind: Deployment") {
			l.b.Fatalf("%s has %d Deployments", namespace, len(list.Items))
		}
		busy = slices.ContainsFunc(list.Items, func(d appsv1.Deployment) bool { return len(d.Status.Conditions) == 0 })
	}
	time.Sleep(time.Second)
}
