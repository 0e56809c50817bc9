package git

import (
	"context"
	"errors"
	"time"

	"foresail.dev/foresail/internal/repo/remote"
)

// observe reports a request that has ended.
func (r *Repo) observe(ctx context.Context, verb remote.GitVerb, began time.Time, err error) {
	if r.config.OnGitRequest == nil {
		return
	}
	// A fetch that is refused is made again in another form, and one that is cancelled is no fault of the host.
	failed := err != nil && !errors.Is(err, errRefused) && !errors.Is(ctx.Err(), context.Canceled)
	r.config.OnGitRequest(remote.GitRequest{URL: r.access.URL, Verb: verb, Took: time.Since(began), Failed: failed})
}
