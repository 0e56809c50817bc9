package web

import (
	"context"
	"fmt"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"foresail.dev/foresail/internal/argo/actions"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
)

// actionRequest runs an action on the object that was shown, or deletes it.
type actionRequest struct {
	Object     manifest.Key      `json:"object"`
	UID        types.UID         `json:"uid"`
	Delete     bool              `json:"delete"`
	Action     string            `json:"action"`
	Parameters map[string]string `json:"parameters"`
}

func (s *Server) postAction(w http.ResponseWriter, r *http.Request, v *viewer) error {
	var q actionRequest
	if err := readJSON(r, &q); err != nil {
		return err
	}
	return s.changed(w, r, v, q.run(r.Context(), v, idOf(r)),
		"object", q.Object.ID(), "action", q.Action, "delete", q.Delete)
}

func (q actionRequest) run(ctx context.Context, v *viewer, id service.ID) error {
	app, summary, err := v.summarize(ctx, id)
	if err != nil {
		return err
	}
	right := Right{Verb: RunAction, Object: q.Object, Action: q.Action}
	if q.Delete {
		right.Verb = DeleteObject
	}
	if err := v.require(right, summary); err != nil {
		return err
	}
	opened, err := app.Inspect(ctx)
	if err != nil {
		return err
	}
	object, err := opened.Find(ctx, q.Object)
	switch {
	case err != nil:
		return err
	case object.UID() != q.UID:
		return fmt.Errorf("%w: %s was made anew", engine.ErrChanged, q.Object)
	case q.Delete:
		return opened.Delete(ctx, object, kube.DeleteOptions{Propagation: metav1.DeletePropagationForeground})
	}
	return opened.Run(ctx, object, actions.Request{Name: q.Action, Parameters: q.Parameters, Now: time.Now()})
}
