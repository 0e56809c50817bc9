package web

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/version"
)

const (
	sessionLength = 8 * time.Hour
	// sessionsPerUser bounds what one user can make the server remember. A further sign-in ends the oldest.
	sessionsPerUser = 20
	sessionCookie   = "foresail-session"
	// userHeader names the user whom a page shows. Another tab may have signed in as someone else since.
	userHeader = "Foresail-User"
)

var errOtherUser = fmt.Errorf("this browser is now signed in as someone else%.0w", errSignedOut)

// viewer is someone who is signed in. Credentials stay on the server: the browser holds only a random name for them.
type viewer struct {
	name string
	apps *service.Client
	// life ends with the session, and with it the viewer's streams.
	life context.Context
	end  context.CancelFunc
	// visitor is set where a Gate decides.
	visitor   Visitor
	anonymous bool
}

// sessions is indexed by the digest of a cookie, so that the time of a look-up tells nothing of it.
type sessions struct {
	mu     sync.Mutex
	byID   map[[sha256.Size]byte]*viewer
	byName map[string][]*viewer
}

func (s *sessions) add(v *viewer) (cookie string) {
	cookie = rand.Text()
	id := sha256.Sum256([]byte(cookie))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID == nil {
		s.byID = map[[sha256.Size]byte]*viewer{}
		s.byName = map[string][]*viewer{}
	}
	s.byID[id] = v
	s.byName[v.name] = append(s.byName[v.name], v)
	if all := s.byName[v.name]; len(all) > sessionsPerUser {
		all[len(all)-sessionsPerUser-1].end()
	}
	context.AfterFunc(v.life, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.byID, id)
		s.byName[v.name] = slices.DeleteFunc(s.byName[v.name], func(other *viewer) bool { return other == v })
		if len(s.byName[v.name]) == 0 {
			delete(s.byName, v.name)
		}
	})
	return cookie
}

func (s *sessions) get(cookie string) *viewer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if v := s.byID[sha256.Sum256([]byte(cookie))]; v != nil && v.life.Err() == nil {
		return v
	}
	return nil
}

// viewerOf returns who sent a request, or nil.
// On loopback that goes by a header, since a cookie would reach every other port too.
func (s *Server) viewerOf(r *http.Request) *viewer {
	if s.gate != nil {
		return s.admitted(r)
	}
	if s.owner != nil {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.launchToken)) == 1 {
			return s.owner
		}
		return nil
	}
	return s.sessions.get(s.readCookie(r, sessionCookie))
}

func (s *Server) signedIn(next func(http.ResponseWriter, *http.Request, *viewer) error) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		v := s.viewerOf(r)
		if v == nil {
			return errSignedOut
		}
		if shown, _ := url.PathUnescape(r.Header.Get(userHeader)); shown != "" && shown != v.name {
			return errOtherUser
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(v.life, cancel)()
		err := s.readiness.explain(next(w, r.WithContext(ctx), v))
		if apierrors.IsUnauthorized(err) && v != s.owner {
			v.end() // its token has expired
		}
		return err
	}
}

// cookie returns one that neither scripts nor, under HTTPS, neighbouring hosts can read or set.
func (s *Server) cookie(name, value string, lifetime time.Duration) *http.Cookie {
	c := &http.Cookie{
		Name:     name,
		Value:    value,
		Path:     "/",
		MaxAge:   int(lifetime.Seconds()),
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
	}
	c.Secure = s.options.URL.Scheme == "https"
	if c.Secure {
		c.Name = "__Host-" + name
	}
	return c
}

func (s *Server) readCookie(r *http.Request, name string) string {
	if c, err := r.Cookie(s.cookie(name, "", 0).Name); err == nil {
		return c.Value
	}
	return ""
}

// signIn ends the session whose cookie it replaces, as the browser could never sign that out.
func (s *Server) signIn(w http.ResponseWriter, r *http.Request, name string, client *kube.Client) {
	if earlier := s.viewerOf(r); earlier != nil {
		earlier.end()
	}
	apps := s.options.Apps
	apps.User = client
	apps.StateReader = s.own
	apps.Holder = name + " (in the web UI)"
	v := &viewer{name: name, apps: &apps}
	v.life, v.end = context.WithTimeout(s.life, sessionLength)
	http.SetCookie(w, s.cookie(sessionCookie, s.sessions.add(v), sessionLength))
	s.options.Log.Info("signed in", "user", name)
}

func (s *Server) getSession(w http.ResponseWriter, r *http.Request) error {
	reply := struct {
		Shared  bool   `json:"shared"`
		OIDC    bool   `json:"oidc"`
		User    string `json:"user,omitempty"`
		Cluster string `json:"cluster,omitempty"`
		Version string `json:"version,omitempty"`
		// Gated says that Argo CD's accounts and rights apply.
		Gated     bool `json:"gated,omitempty"`
		Passwords bool `json:"passwords,omitempty"`
		Anonymous bool `json:"anonymous,omitempty"`
	}{Shared: s.owner == nil, OIDC: s.provider != nil, Gated: s.gate != nil}
	if s.gate != nil {
		reply.Passwords, reply.OIDC = s.gate.Offers()
	}
	if v := s.viewerOf(r); v != nil {
		reply.Anonymous = v.anonymous
		reply.User = v.name
		reply.Cluster = s.own.Host()
		reply.Version = version.String()
	}
	return writeJSON(w, reply)
}

var selfReviews = kube.Type{
	GroupVersionKind: schema.GroupVersionKind{Group: "authentication.k8s.io", Version: "v1", Kind: "SelfSubjectReview"},
	Resource:         "selfsubjectreviews",
}

var errBadToken = fmt.Errorf("the cluster does not accept this token%.0w", errSignedOut)

func (s *Server) signInWithToken(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Token string `json:"token"`
	}
	if err := readJSON(r, &body); err != nil {
		return err
	}
	config := rest.AnonymousClientConfig(s.options.Config)
	config.BearerToken = strings.TrimSpace(body.Token)
	if config.BearerToken == "" || !httpguts.ValidHeaderFieldValue(config.BearerToken) {
		return errBadToken
	}
	client, err := kube.New(config)
	if err != nil {
		return err
	}
	review, err := client.Create(r.Context(), selfReviews.At("", ""), map[string]string{
		"apiVersion": selfReviews.GroupVersion().String(),
		"kind":       selfReviews.Kind,
	}, kube.WriteOptions{})
	switch {
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
		return errBadToken
	case err != nil:
		s.options.Log.Error("a token could not be checked", "error", err)
		return errors.New("the cluster could not be asked about this token")
	}
	name := manifest.String(review.Object, "status", "userInfo", "username")
	if name == "" || name == "system:anonymous" {
		return errBadToken
	}
	s.signIn(w, r, name, client)
	return writeJSON(w, struct{}{})
}

func (s *Server) signOut(w http.ResponseWriter, r *http.Request) error {
	if v := s.viewerOf(r); v != nil {
		v.end()
	}
	http.SetCookie(w, s.cookie(sessionCookie, "", -time.Second))
	return writeJSON(w, struct{}{})
}
