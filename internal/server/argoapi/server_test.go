package argoapi_test

import (
	"bytes"
	"crypto/x509"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"k8s.io/client-go/util/cert"

	"foresail.dev/foresail/internal/testing/testcluster"
	"foresail.dev/foresail/internal/testing/testcontroller"
	"foresail.dev/foresail/internal/testing/testsync"
)

func bareApp(name, project string) testsync.Doc {
	return testsync.Object(argoAPI, "Application", name).Merge("spec: {project: %s, destination: {}}", project)
}

func TestListsAndWatchesFollowRightsAndCostNoRequests(t *testing.T) {
	s := newSite(t)
	s.Apply(bareApp("mine", "other"), bareApp("theirs", "default"))
	r := s.serve("--insecure")
	other := r.as("other")
	r.proxy.Reset()
	watch := other.watch("/api/v1/stream/applications")
	if seen := watch.until("ADDED", "mine"); strings.Contains(seen, "theirs") {
		t.Errorf("the watch began with %s", seen)
	}
	if got := names(other.ok("GET /api/v1/applications", nil)); !slices.Equal(got, []string{"mine"}) {
		t.Errorf("the list has %v", got)
	}
	s.Apply(bareApp("theirs", "default").With("a=b"), bareApp("mine", "other").With("a=b"))
	if seen := watch.until("MODIFIED", "mine"); strings.Contains(seen, "theirs") {
		t.Errorf("the watch went on with %s", seen)
	}
	s.setPolicy("p, other, applications, get, default/*, allow")
	watch.until("DELETED", "mine")
	watch.until("ADDED", "theirs")
	s.Apply(bareApp("theirs", "secret").With("a=hidden"))
	if seen := watch.until("DELETED", "theirs"); strings.Contains(seen, "hidden") {
		t.Errorf("an app that left the view showed %s", seen)
	}
	for _, request := range r.proxy.Requests() {
		if request.Verb != "watch" { // those of the start may be late
			t.Errorf("a list or a watch caused %+v", request)
		}
	}
	other.ok("DELETE /api/v1/session", nil)
	watch.until(`"error"`, "signed out")
}

func certificateOf(c client) *x509.Certificate {
	c.http.CloseIdleConnections()
	response := c.open("GET /healthz", nil)
	defer response.Body.Close()
	return response.TLS.PeerCertificates[0]
}

func TestReplicasShareSessionsAndACertificate(t *testing.T) {
	s := newSite(t)
	first := s.serve().as("admin")
	second := client{s.serve(), first.token}
	if !certificateOf(first).Equal(certificateOf(second)) {
		t.Error("the replicas have different certificates")
	}
	watch := first.watch("/api/v1/stream/applications")
	first.stop()
	watch.until("the server is stopping")
	if user := second.ok("GET /api/v1/session/userinfo", nil); user["username"] != "admin" {
		t.Errorf("the other replica knows the session as %v", user)
	}
	crt, key, _ := cert.GenerateSelfSignedCertKey("given.example.com", nil, nil)
	s.Apply(testsync.Secret("argocd-server-tls", "tls.crt="+string(crt), "tls.key="+string(key)))
	testcluster.Eventually(t, "the given certificate", func() bool {
		return certificateOf(second).VerifyHostname("given.example.com") == nil
	})
}

func TestWhatIsPastALimitIsRefused(t *testing.T) {
	s := newSite(t)
	r := s.serve("--insecure", "--max-streams=2")
	admin := r.as("admin")
	// Neither body ever ends, so an answer shows that the server did not wait for it.
	for name, send := range map[string]func() *http.Response{
		"REST": func() *http.Response {
			return admin.open("POST /api/v1/applications", endless(t, bytes.Repeat([]byte(" "), 4<<20+1)))
		},
		"gRPC": func() *http.Response {
			return admin.open("POST /application.ApplicationService/Create", endless(t, []byte{0, 1, 0, 0, 0}),
				"Content-Type", "application/grpc-web")
		},
	} {
		response := send()
		if response.StatusCode != http.StatusRequestEntityTooLarge && response.Header.Get("Grpc-Status") != "8" {
			t.Errorf("%s: got %s and %v", name, response.Status, response.Header)
		}
		_ = response.Body.Close()
	}
	client{replica: r}.refused("POST /api/v1/session", object{"username": strings.Repeat("a", 64<<10)},
		connect.CodeResourceExhausted, "64 KiB")

	const watch = "/api/v1/stream/applications"
	open := admin.watch(watch)
	admin.refused("GET "+watch, nil, connect.CodeResourceExhausted, "1 for one user")
	r.as("reader").watch(watch)
	r.as("other").refused("GET "+watch, nil, connect.CodeResourceExhausted, "the limit is 2")
	open.close()
	testcluster.Eventually(t, "room for another stream", func() bool {
		response := admin.open("GET "+watch, nil)
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
}

func endless(t *testing.T, start []byte) io.Reader {
	reader, writer := io.Pipe()
	go func() { _, _ = writer.Write(start) }()
	t.Cleanup(func() { _ = writer.Close() })
	return reader
}

func TestTheUIHasTheAPIsRights(t *testing.T) {
	s := newSite(t)
	s.Apply(bareApp("mine", "other"), bareApp("theirs", "default"))
	r := s.serve("--insecure")
	nobody, reader, other := client{replica: r}, r.as("reader"), r.as("other")
	page := " /api/apps/application/" + s.NS + "/theirs"
	status := func(c client, route string, header ...string) int {
		response := c.open(route, strings.NewReader("{}"), header...)
		defer response.Body.Close()
		return response.StatusCode
	}
	r.proxy.Reset()
	for _, route := range []string{"GET" + page, "GET" + page + "/diff", "POST" + page + "/plan", "POST" + page + "/sync",
		"POST" + page + "/refresh", "POST" + page + "/terminate", "POST" + page + "/approve", "POST" + page + "/action",
		"POST" + page + "/deletion"} {
		want := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}
		if strings.HasPrefix(route, "GET") {
			want[1] = http.StatusOK
		}
		if got := []int{status(nobody, route), status(reader, route), status(other, route)}; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", route, got, want)
		}
	}
	if writes := r.proxy.Writes(); len(writes) > 0 {
		t.Errorf("callers without rights caused %+v", writes)
	}
	if listed := other.watch("/api/apps").until("mine"); strings.Contains(listed, "theirs") {
		t.Errorf("the list has %s", listed)
	}
	cookie := "argocd.token=" + r.as("admin").token
	for _, route := range []string{"POST" + page + "/sync", "POST /api/v1/applications/theirs/sync"} {
		if got := status(nobody, route, "Cookie", cookie, "Sec-Fetch-Site", "cross-site"); got != http.StatusForbidden {
			t.Errorf("%s from another site: got %d", route, got)
		}
	}
	if got := status(nobody, "POST"+page+"/sync", "Cookie", cookie); got != http.StatusOK ||
		!strings.Contains(r.log.String(), `user=admin method="web UI: sync" object=default/theirs`) {
		t.Errorf("admin's sync gave %d, and the log %s", got, r.log)
	}
	response := nobody.open("GET /applications/theirs", nil)
	defer response.Body.Close()
	if got := response.Request.URL.Path; got != "/apps/application/"+s.NS+"/theirs" {
		t.Errorf("Argo CD's link leads to %s", got)
	}
}

func TestTheUIDefinesAppsOnlyWithinTheCallersProjects(t *testing.T) {
	s := newSite(t)
	s.Project("other", testcontroller.Anything)
	s.Apply(bareApp("mine", "other"))
	s.Set().Define(testcontroller.List("one"))
	r := s.serve("--insecure")
	send := func(user, route string, body object) (code int, answer object) {
		response := r.as(user).open(route, strings.NewReader(text(body)))
		defer response.Body.Close()
		_ = json.NewDecoder(response.Body).Decode(&answer) // the code tells
		return response.StatusCode, answer
	}
	defined := func(name, project string) string {
		return text(parse(`{apiVersion: %s, kind: Application, metadata: {name: %s}, spec: {project: %s,
  source: {repoURL: "https://example.com/a.git", path: a}, destination: {name: in-cluster}}}`, argoAPI, name, project))
	}
	mine, fleet := " /api/apps/application/"+s.NS+"/mine/definition", " /api/sets/"+s.NS+"/fleet"
	_, stored := send("other", "GET"+mine, nil)
	for _, c := range []struct {
		user, route string
		body        object
		want        int
	}{
		{"reader", "POST /api/apps", object{"text": defined("new", "other")}, http.StatusForbidden},
		{"other", "POST /api/apps", object{"text": defined("new", "default")}, http.StatusForbidden},
		{"admin", "POST /api/apps", object{"text": defined("new", "missing")}, http.StatusBadRequest},
		{"other", "POST /api/apps", object{"text": defined("new", "other")}, http.StatusOK},
		{"reader", "PUT" + mine, object{"text": defined("mine", "other"), "version": stored["version"]}, 403},
		{"other", "PUT" + mine, object{"text": defined("mine", "default"), "version": stored["version"]}, 403},
		{"other", "PUT" + mine, object{"text": defined("mine", "other"), "version": stored["version"]}, 200},
		{"other", "GET" + fleet, nil, http.StatusNotFound},
		{"reader", "GET" + fleet, nil, http.StatusOK},
		{"reader", "POST" + fleet + "/approve", nil, http.StatusForbidden},
	} {
		if code, answer := send(c.user, c.route, c.body); code != c.want {
			t.Errorf("%s, %s %v: got %d, not %d: %v", c.user, c.route, c.body, code, c.want, answer)
		}
	}
}

func TestTheUIsStreamsCountAgainstTheLimit(t *testing.T) {
	s := newSite(t)
	s.Apply(bareApp("mine", "default"))
	admin := s.serve("--insecure", "--max-streams=2").as("admin")
	admin.watch("/api/apps").until("mine")
	for _, route := range []string{"GET /api/apps", "GET /api/v1/stream/applications"} {
		response := admin.open(route, nil)
		defer response.Body.Close()
		if response.StatusCode != http.StatusTooManyRequests {
			t.Errorf("%s: got %d", route, response.StatusCode)
		}
	}
}
