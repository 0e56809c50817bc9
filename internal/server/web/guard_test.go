package web_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"foresail.dev/foresail/internal/testing/apptest"
)

// ask returns the status and the first line of the answer, which is all of it but for a stream.
func ask(t *testing.T, client *http.Client, method, url, body string, headers ...string) (code int, line string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if policy := response.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
		t.Errorf("%s has the content policy %q", url, policy)
	}
	line, _ = bufio.NewReader(response.Body).ReadString('\n')
	return response.StatusCode, line
}

func TestOnLoopbackOnlyThePageItselfIsServed(t *testing.T) {
	t.Parallel()
	l := apptest.New(t)
	l.Start(l.SyncArgs(apptest.Shop("1", nil, nil))...).Exits(0)
	link, origin := serveUI(l)
	_, token, _ := strings.Cut(link, "#token=")
	app, own := "/api/apps/cli/"+l.Home+"/shop", []string{"Authorization", "Bearer " + token}
	for _, c := range []struct {
		name, method, path, body string
		headers                  []string
		want                     int
	}{
		{"the page needs no token", "GET", "/apps/cli/a/b", "", nil, 200},
		{"the list", "GET", "/api/apps", "", own, 200},
		{"no token", "GET", "/api/apps", "", nil, 401},
		{"a wrong token", "GET", app, "", []string{"Authorization", "Bearer x"}, 401},
		{"another host name", "GET", app, "", append([]string{"Host", "site.example.com"}, own...), 421},
		{"a plan", "POST", app + "/plan", "{}", own, 200},
		{"another origin", "POST", app + "/sync", "{}", append([]string{"Origin", "https://site.example.com"}, own...),
			403},
		{"another port", "POST", app + "/sync", "{}", append([]string{"Sec-Fetch-Site", "same-site"}, own...), 403},
		{"a change by GET", "GET", app + "/sync", "", own, 405},
		{"signing in", "POST", "/api/session", "{}", nil, 405},
		{"an unknown field", "POST", app + "/sync", `{"hurry": true}`, own, 400},
		{"too much", "POST", app + "/sync", `{"revision": "` + strings.Repeat("x", 1<<20) + `"}`, own, 400},
		{"an unknown release", "POST", app + "/sync", `{"release": 7}`, own, 400},
		{"a negative release", "POST", app + "/sync", `{"release": -1}`, own, 400},
		{"an unknown app", "GET", app + "s", "", own, 404},
		{"an unknown kind", "GET", "/api/apps/other/a/b", "", own, 404},
		{"an invalid name", "GET", "/api/apps/cli/a/%2E%2E%2Fb", "", own, 404},
		{"an invalid namespace", "GET", "/api/apps/application/a%2Fb/c", "", own, 404},
		{"a folder", "GET", "/static/vendor/", "", nil, 404},
	} {
		if code, line := ask(t, http.DefaultClient, c.method, origin+c.path, c.body, c.headers...); code != c.want {
			t.Errorf("%s: got %d, not %d: %s", c.name, code, c.want, line)
		}
	}
	if history := l.Start("history", "shop").Exits(0); strings.Count(history, "sync") != 1 {
		t.Errorf("a request that was refused started a sync:\n%s", history)
	}
}

func TestUnsafeFlagsAreRefused(t *testing.T) {
	t.Parallel()
	l := apptest.New(t)
	l.Start("ui", "--listen", ":0").Exits(1, "not on loopback")
	l.Start("ui", "--listen", "127.0.0.1:0", "--url", "http://foresail.example.com").Exits(1,
		"must start with https://")
	l.Start("ui", "--listen", "127.0.0.1:0", "--url", "https://example.com/foresail").Exits(1,
		"a scheme and a host alone")
	l.Start("ui", "--listen", "127.0.0.1:0", "--oidc-client-id", "foresail").Exits(1, "OIDC needs the URL")
}

func TestABodyThatNeverComesIsRefused(t *testing.T) {
	t.Parallel()
	l := apptest.New(t)
	link, origin := serveUI(l)
	_, token, _ := strings.Cut(link, "#token=")
	for header, want := range map[string]string{"Content-Length: 2000000": "larger than 1 MiB",
		"Transfer-Encoding: chunked": "too slowly"} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(origin, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		fmt.Fprintf(conn, "POST /api/apps/cli/a/b/sync HTTP/1.1\r\nHost: localhost\r\nAuthorization: "+
			"Bearer %s\r\n%s\r\n\r\n", token, header)
		if answer, err := io.ReadAll(conn); err != nil || !strings.Contains(string(answer), want) {
			t.Errorf("%s: %v: %s", header, err, answer)
		}
		_ = conn.Close()
	}
}
