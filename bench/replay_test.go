package bench

import (
	"maps"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/store"
	. "foresail.dev/foresail/internal/testing/testsync"
)

// replay is the floor of a rollout: the writes that it cannot do without, for 16 apps at a time, with no controller.
// Each app is created, and its status and its state are written before and after its objects. The group must be synced.
func (g *group) replay() row {
	ctx, namespace := g.b.Context(), g.Namespace(g.b)
	synced, err := g.applications.List(ctx, metav1.ListOptions{LabelSelector: "group=" + g.namespace})
	g.check(err)
	var all Docs
	var replays []func() error
	for _, application := range synced.Items {
		state, err := g.Client.CoreV1().Secrets(g.home).Get(ctx, store.Name(application.GetName()), metav1.GetOptions{})
		g.check(err)
		docs := g.apps[application.GetLabels()["app"]]
		all = append(all, docs...)
		replays = append(replays, g.replayOf(namespace, &application, state, docs))
	}
	defer g.settle(namespace, all)
	var group errgroup.Group
	group.SetLimit(16)
	started, before := time.Now(), g.clusterCPU()
	for _, replay := range replays {
		group.Go(replay)
	}
	g.check(group.Wait())
	return row{took: time.Since(started), clusterCPU: g.clusterCPU() - before}
}

func (g *group) replayOf(
	namespace string, synced *unstructured.Unstructured, state *corev1.Secret, docs Docs,
) func() error {
	ctx := g.b.Context()
	applications := g.Dynamic.Resource(applicationsResource).Namespace(namespace)
	secrets := g.Client.CoreV1().Secrets(namespace)
	application := &unstructured.Unstructured{Object: maps.Clone(synced.Object)}
	application.Object["metadata"] = map[string]any{"name": synced.GetName()}
	delete(application.Object, "status")
	state.ObjectMeta = metav1.ObjectMeta{Name: state.Name}

	setStatus := func(status map[string]any) func() error {
		return func() (err error) {
			application.Object["status"] = status
			application, err = applications.Update(ctx, application, metav1.UpdateOptions{})
			return err
		}
	}
	final := manifest.Map(synced.Object, "status")
	first := maps.Clone(final)
	delete(first, "history")

	writes := []func() error{
		func() (err error) {
			application, err = applications.Create(ctx, application, metav1.CreateOptions{})
			return err
		},
		setStatus(first),
		func() (err error) {
			state, err = secrets.Create(ctx, state, metav1.CreateOptions{})
			return err
		},
	}
	for _, doc := range docs {
		writes = append(writes, g.applyOf(namespace, doc))
	}
	writes = append(writes, func() error {
		state.Labels = map[string]string{"ended": "true"}
		_, err := secrets.Update(ctx, state, metav1.UpdateOptions{})
		return err
	}, setStatus(final))
	return func() error {
		for _, write := range writes {
			if err := write(); err != nil {
				return err
			}
		}
		return nil
	}
}

func (g *group) applyOf(namespace string, doc Doc) func() error {
	var object unstructured.Unstructured
	g.check(yaml.Unmarshal([]byte(doc), &object))
	body, err := object.MarshalJSON()
	g.check(err)
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	return func() error {
		_, err := g.Dynamic.Resource(resource).Namespace(namespace).Patch(g.b.Context(), object.GetName(),
			types.ApplyPatchType, body, metav1.PatchOptions{FieldManager: "floor"})
		return err
	}
}
