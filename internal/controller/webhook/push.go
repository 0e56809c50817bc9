package webhook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/project"
)

// Push says which refs of a repository have moved, or that its pull requests have changed.
type Push struct {
	repos, refs   []string
	defaultBranch string
	// pulls holds the names of the repository whose pull requests have changed.
	pulls []string
}

// moved is the part of a Push that replicas tell each other.
type moved struct {
	Repositories  []string `json:"repositories"`
	Refs          []string `json:"refs"`
	DefaultBranch string   `json:"defaultBranch,omitempty"`
}

// MarshalJSON keeps what Moves needs.
func (p Push) MarshalJSON() ([]byte, error) {
	return json.Marshal(moved{p.repos, p.refs, p.defaultBranch})
}

// UnmarshalJSON reads what MarshalJSON has written.
func (p *Push) UnmarshalJSON(text []byte) error {
	var m moved
	err := json.Unmarshal(text, &m)
	*p = Push{repos: m.Repositories, refs: m.Refs, defaultBranch: m.DefaultBranch}
	return err
}

// mostRefs is how many refs of one push are read. Polling finds the rest.
const mostRefs = 256

// payload holds the fields of all hosts' push events. Its lists are arrays, which drop further items:
// as slices, they could take a hundred times the size of their text.
type payload struct {
	Ref                 string
	Repository, Project repository
	// Resource is that of Azure DevOps.
	Resource struct {
		RefUpdates [mostRefs]struct{ Name string }
		Repository struct{ RemoteURL, DefaultBranch string }
	}
	// Changes is Bitbucket Server's, and Push Bitbucket Cloud's.
	Changes json.RawMessage
	Push    struct {
		Changes [mostRefs]struct{ New struct{ Type, Name string } }
	}
}

type repository struct {
	HTMLURL       string `json:"html_url"`
	SSHURL        string `json:"ssh_url"`
	WebURL        string `json:"web_url"`
	GitSSHURL     string `json:"git_ssh_url"`
	DefaultBranch string `json:"default_branch"`
	Links         struct {
		HTML  link
		Clone [4]link
	}
}

type link struct{ Href string }

// parse reads a payload. One that moves no ref, such as a ping, gives an empty Push.
func parse(body []byte) (Push, error) {
	if bytes.HasPrefix(body, []byte("payload=")) { // GitHub's default is a form
		form, _ := url.ParseQuery(string(body)) // what it cannot read fails below
		body = []byte(form.Get("payload"))
	}
	var p payload
	if json.Unmarshal(body, &p) != nil {
		return Push{}, errors.New("the payload is not the JSON of a push")
	}
	push := Push{refs: p.refs(), pulls: pullRepositories(body)}
	branch := cmp.Or(p.Repository.DefaultBranch, p.Project.DefaultBranch, p.Resource.Repository.DefaultBranch)
	if plausible(branch) {
		push.defaultBranch = shortRef(branch)
	}
	addresses := slices.Concat(p.Repository.urls(), p.Project.urls(), []string{p.Resource.Repository.RemoteURL})
	for _, address := range addresses {
		if plausible(address) && len(push.refs) > 0 {
			push.repos = append(push.repos, identity(address))
		}
	}
	return push, nil
}

func (r repository) urls() []string {
	urls := []string{r.Links.HTML.Href, r.HTMLURL, r.SSHURL, r.WebURL, r.GitSSHURL}
	for _, clone := range r.Links.Clone {
		urls = append(urls, clone.Href)
	}
	return urls
}

func (p payload) refs() []string {
	refs := []string{p.Ref}
	var changes [mostRefs]struct{ Ref struct{ ID string } }
	_ = json.Unmarshal(p.Changes, &changes) // other events use the name for other things
	for _, change := range changes {
		refs = append(refs, change.Ref.ID)
	}
	for _, change := range p.Push.Changes {
		if change.New.Type == "tag" {
			change.New.Name = "refs/tags/" + change.New.Name
		}
		refs = append(refs, change.New.Name)
	}
	for _, update := range p.Resource.RefUpdates {
		refs = append(refs, update.Name)
	}
	return slices.DeleteFunc(refs, func(ref string) bool { return !plausible(ref) })
}

// plausible keeps a push that waits in the queue small.
func plausible(name string) bool { return name != "" && len(name) <= 1024 }

// identity is a repository's host and path, which are the same over HTTPS and SSH.
func identity(address string) string {
	if address = project.NormalURL(address); !strings.Contains(address, "://") {
		address = "//" + address
	}
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	host := strings.TrimPrefix(strings.TrimPrefix(u.Hostname(), "ssh."), "altssh.")
	// Azure DevOps has ORGANIZATION/PROJECT/_git/NAME over HTTPS, and v3/ORGANIZATION/PROJECT/NAME over SSH.
	if host == "dev.azure.com" {
		return host + strings.Replace(strings.TrimPrefix(u.Path, "/v3"), "/_git/", "/", 1)
	}
	return host + u.Path
}

// Moves reports whether the push may have changed what a source's revision names.
func (p Push) Moves(src argo.Source) bool {
	target := shortRef(strings.TrimSpace(src.TargetRevision))
	return slices.Contains(p.repos, identity(src.RepoURL)) && slices.ContainsFunc(p.refs, func(ref string) bool {
		if target == "" || target == "HEAD" {
			return p.defaultBranch == "" || p.defaultBranch == shortRef(ref)
		}
		_, notRange := semver.NewConstraint(target)
		named := target == shortRef(ref) || "refs/"+target == ref
		return named || notRange == nil && strings.HasPrefix(ref, "refs/tags/")
	})
}

func shortRef(ref string) string {
	return strings.TrimPrefix(strings.TrimPrefix(ref, "refs/heads/"), "refs/tags/")
}
