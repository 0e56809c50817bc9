package remote

import "time"

// GitVerb is a kind of request to a Git host.
type GitVerb string

// The verbs, named as Git's commands.
const (
	GitList  GitVerb = "ls-remote"
	GitFetch GitVerb = "fetch"
)

// GitRequest is a request that has ended.
type GitRequest struct {
	URL    string
	Verb   GitVerb
	Took   time.Duration
	Failed bool
}
