package application

import (
	"hash/crc32"
	"time"

	"foresail.dev/foresail/internal/argo/project"
	"foresail.dev/foresail/internal/manifest"
)

// recheckDelay is when a refresh is followed by a second look. One that was asked for just before the first was
// answered has left no trace.
const recheckDelay = time.Second

// revisionPoller says how recent a listing of an app's repositories must be. The renderer keeps the listings,
// so a look costs a request only if the kept one is too old.
type revisionPoller struct {
	// sources digests what is followed.
	sources   string
	notBefore time.Time
	// refreshedAt is when the last refresh was answered.
	refreshedAt time.Time
}

func (p *revisionPoller) require(at time.Time) { p.notBefore = latest(p.notBefore, at) }

// advance moves notBefore up to the latest cause for a look: a refresh, a webhook or the poll.
func (p *revisionPoller) advance(u *update, pushedAt *time.Time, period time.Duration) {
	if u.refresh() != "" {
		p.require(u.now)
	}
	if pushedAt != nil {
		p.require(*pushedAt)
	}
	if due := p.refreshedAt.Add(recheckDelay); u.now.Before(due) {
		u.requeue(due)
	} else {
		p.require(p.refreshedAt)
	}
	if period > 0 {
		period = max(period, time.Second)
		u.poll = nextPoll(repositoryOf(u), period, u.now)
		p.require(u.poll.at.Add(-period))
	}
}

// nextPoll returns a repository's next turn. Its apps share the turn, and so one request.
// Different repositories are spread over the period.
func nextPoll(repository string, period time.Duration, now time.Time) pollTurn {
	offset := time.Duration(crc32.ChecksumIEEE([]byte(repository))) * time.Millisecond % period
	return pollTurn{repository: repository, at: now.Add(-offset).Truncate(period).Add(offset + period), period: period}
}

// follow takes in the app's sources. It reports whether they have changed, and whether they need a listing made now.
func (p *revisionPoller) follow(u *update, workerStart time.Time) (changed, listNow bool) {
	sources := manifest.Hash(u.next.Spec.AllSources())
	if sources == p.sources {
		return false, false
	}
	predatesWorker := p.sources == "" && u.next.CreationTimestamp.Add(time.Second).Before(workerStart)
	p.sources = sources
	if !predatesWorker {
		p.require(u.noticedAt)
		return true, true
	}
	p.require(workerStart)
	// An app that comes from Argo CD may be at a commit that the kept listing lacks.
	history := u.next.Status.History
	if len(history) > 0 && history[len(history)-1].DeployedAt.Add(time.Second).After(workerStart) {
		p.require(u.now)
	}
	return true, false
}

// answerRefresh removes the refresh annotation, if there is one.
func (p *revisionPoller) answerRefresh(u *update) {
	if u.refresh() == "" {
		return
	}
	u.refreshed = true
	u.then(func() {
		p.refreshedAt = time.Now()
		u.requeue(p.refreshedAt.Add(recheckDelay))
	})
}

func repositoryOf(u *update) string { return project.NormalURL(u.next.Spec.AllSources()[0].RepoURL) }
