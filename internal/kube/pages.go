package kube

import (
	"context"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"foresail.dev/foresail/internal/manifest"
)

const (
	pageSize = 500
	// listTries bounds the new starts of a list whose history the server has dropped between two pages.
	listTries = 3

	metadataOnly = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

// Query selects objects of one type. An empty namespace means all.
type Query struct {
	Type                      Type
	Namespace, Labels, Fields string
}

// Only returns the query for this one object.
func (r Ref) Only() Query {
	return Query{Type: r.Type, Namespace: r.Namespace, Fields: "metadata.name=" + fields.EscapeValue(r.Name)}
}

func (q Query) request() request {
	return request{
		verb:   http.MethodGet,
		path:   q.Type.path(q.Namespace, ""),
		params: map[string]string{"labelSelector": q.Labels, "fieldSelector": q.Fields},
	}
}

// Page is part or all of a list.
type Page struct {
	Items   []*manifest.Live
	Version string
	// Next asks for the rest. It is empty on the last page.
	Next string
}

// List returns all that a query selects.
func (c *Client) List(ctx context.Context, q Query) (Page, error) { return c.listAll(ctx, q, "", nil) }

// ListPage returns one page of what a query selects.
func (c *Client) ListPage(ctx context.Context, q Query, limit int, next string) (Page, error) {
	return c.page(ctx, q, "", limit, next)
}

// ListMetadata returns a page of objects without their content or, with no limit, all of them.
func (c *Client) ListMetadata(ctx context.Context, q Query, limit int, next string) (Page, error) {
	if limit == 0 {
		return c.listAll(ctx, q, metadataOnly, nil)
	}
	return c.page(ctx, q, metadataOnly, limit, next)
}

// readList lists the informer's objects. It drops and shrinks those of each page before it reads the next.
func (i *Informer) readList(ctx context.Context) (Page, error) {
	return i.client.listAll(ctx, i.query, "", func(live *manifest.Live) bool {
		if i.Keep != nil && !i.Keep(live) {
			return false
		}
		if i.Shrink != nil {
			i.Shrink(live)
		}
		return true
	})
}

// listAll reads every page. keep, if set, chooses the items.
func (c *Client) listAll(ctx context.Context, q Query, accept string, keep func(*manifest.Live) bool) (Page, error) {
	var whole Page
	for tries := 1; ; {
		page, err := c.page(ctx, q, accept, pageSize, whole.Next)
		expired := apierrors.IsResourceExpired(err) || apierrors.IsGone(err)
		if expired && whole.Next != "" && tries < listTries {
			tries++
			whole = Page{}
			continue
		}
		if err != nil {
			return Page{}, err
		}
		for _, live := range page.Items {
			if keep == nil || keep(live) {
				whole.Items = append(whole.Items, live)
			}
		}
		whole.Version = page.Version
		whole.Next = page.Next
		if page.Next == "" {
			return whole, nil
		}
	}
}

func (c *Client) page(ctx context.Context, q Query, accept string, limit int, next string) (Page, error) {
	if err := checkNames(q.Namespace); err != nil {
		return Page{}, err
	}
	r := q.request()
	r.accept = accept
	r.params["limit"] = strconv.Itoa(limit)
	r.params["continue"] = next
	var list struct {
		Metadata metav1.ListMeta  `json:"metadata"`
		Items    []map[string]any `json:"items"`
	}
	if _, err := c.do(ctx, r, &list); err != nil {
		return Page{}, err
	}
	page := Page{make([]*manifest.Live, len(list.Items)), list.Metadata.ResourceVersion, list.Metadata.Continue}
	for i, item := range list.Items {
		item["apiVersion"], item["kind"] = q.Type.ToAPIVersionAndKind()
		page.Items[i] = manifest.NewLive(item)
	}
	return page, nil
}
