package web_test

import (
	"regexp"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"foresail.dev/foresail/internal/testing/apptest"
)

func startServer(t *testing.T, l *apptest.Lab) (server *apptest.Command, origin string) {
	server = l.Start("server", "--listen", "127.0.0.1:0", "--insecure", "--cache-dir", t.TempDir()).Says("msg=serving")
	return server, "http://" + regexp.MustCompile(`address=(\S+)`).FindStringSubmatch(server.Output())[1]
}

// serveGated starts the server, and returns its origin and the password of admin.
func serveGated(t *testing.T, l *apptest.Lab) (origin, password string) {
	_, origin = startServer(t, l)
	initial, err := l.Client.CoreV1().
		Secrets(l.Home).
		Get(t.Context(), "argocd-initial-admin-secret", metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return origin, string(initial.Data["password"])
}

func TestSigningInToTheServerWithAnAccount(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	l := apptest.NewApplication(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}").Serve()
	origin, password := serveGated(t, l)
	b.open(origin + "/applications/shop")
	b.click("#username")
	b.press("admin\twrong\r")
	b.sees(".sign-in", "Invalid username or password")
	b.eval("document.querySelector('#password').select()")
	b.press(password + "\r")
	b.sees("main", "shop", "OutOfSync")
	b.click("#sign-out")
	b.sees(".sign-in", "Password")
}
