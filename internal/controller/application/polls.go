package application

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// pollTurn is one look at a repository, which its apps share.
type pollTurn struct {
	repository string
	at         time.Time
	period     time.Duration
}

// polls holds the apps that wait for each turn. The zero value is ready.
type polls struct {
	mu    sync.Mutex
	turns map[pollTurn]map[*reconciler]bool
}

// add has some apps sorted by triage at a turn.
func (p *polls) add(w *shardWorker, turn pollTurn, apps ...*reconciler) {
	turn.at = turn.at.Round(0) // with a monotonic reading, one time would not be one key
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.turns == nil {
		p.turns = map[pollTurn]map[*reconciler]bool{}
	}
	if p.turns[turn] == nil {
		p.turns[turn] = map[*reconciler]bool{}
		time.AfterFunc(time.Until(turn.at), func() { w.spawn(func() { p.poll(w, turn) }) })
	}
	for _, r := range apps {
		p.turns[turn][r] = true
		r.pollTurn = turn
	}
}

// remove takes an app out of its turn.
func (p *polls) remove(r *reconciler) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r.pollTurn = pollTurn{}
}

func (p *polls) poll(w *shardWorker, turn pollTurn) {
	p.mu.Lock()
	apps := slices.DeleteFunc(slices.Collect(maps.Keys(p.turns[turn])), func(r *reconciler) bool {
		return r.pollTurn != turn
	})
	delete(p.turns, turn)
	p.mu.Unlock()
	if len(apps) == 0 {
		return
	}
	// An app that still waits in the background at the next turn must not miss it.
	p.add(w, nextPoll(turn.repository, turn.period, latest(turn.at, time.Now())), apps...)
	w.triage(apps, turn.at)
}
