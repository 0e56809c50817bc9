package bench

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"foresail.dev/foresail/deploy/crds"
	"foresail.dev/foresail/internal/testing/testcluster"
	. "foresail.dev/foresail/internal/testing/testsync"
)

var applicationsResource = schema.GroupVersionResource{
	Group: "argoproj.io", Version: "v1alpha1", Resource: "applications",
}

// install says how Foresail runs. The zero value is one replica and a server, with notifications and a set.
type install struct {
	shards int
	flags  []string
	// bare leaves out the server and the set.
	bare bool
	// proxied counts the bytes that each replica is sent, and adds delay to each of its requests.
	proxied bool
	delay   time.Duration
}

// fleet is a lab with controllers.
type fleet struct {
	*lab
	install      install
	home         string
	applications dynamic.ResourceInterface
	replicas     []*replica
}

// replica is one process of the controller, with its addresses.
type replica struct {
	*process
	webhook, metrics, profiles string
	proxy                      *testcluster.Proxy
}

// newHome prepares a namespace for a controller, and starts none.
func (l *lab) newHome() *fleet {
	f := &fleet{lab: l, home: l.Namespace(l.b)}
	f.applications = l.Dynamic.Resource(applicationsResource).Namespace(f.home)
	l.Apply(l.b, f.home, Docs{Doc(crds.Applications), Doc(crds.AppProjects), Doc(crds.ApplicationSets),
		Object("argoproj.io/v1alpha1", "AppProject", "default").
			Merge(`spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}]}`)}.String())
	return f
}

func (l *lab) fleet(how install) *fleet {
	f := l.newHome()
	how.shards = cmp.Or(how.shards, 1)
	f.install = how
	// Every app is subscribed, so each of its changes is evaluated. No sync fails, so nothing is sent.
	l.Apply(l.b, f.home, string(ConfigMap("argocd-notifications-cm",
		"service.webhook.pager=url: http://"+l.address(),
		"subscriptions=[{recipients: [pager], triggers: [on-sync-failed]}]")))
	if !how.bare {
		l.Apply(l.b, f.home, string(Object("argoproj.io/v1alpha1", "ApplicationSet", "empty").Merge(
			"spec: {generators: [{list: {elements: []}}], template: {%s}}", fmt.Sprintf(member, "{{id}}", "empty"))))
		server := l.command("foresail", "server", "-n", f.home, "--insecure", "--listen", l.address())
		l.check(server.Start())
		l.b.Cleanup(server.stop)
	}
	f.start()
	l.b.Cleanup(f.stop)
	time.Sleep(time.Duration(how.shards*how.shards+1) * time.Second) // for them to start, and to share the shards out
	return f
}

// address returns one on loopback that was free a moment ago.
func (l *lab) address() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	l.check(err)
	l.check(listener.Close())
	return listener.Addr().String()
}

func (f *fleet) start() {
	for range f.install.shards {
		f.replicas = append(f.replicas, f.startReplica())
	}
}

func (f *fleet) startReplica() *replica {
	r := &replica{webhook: f.address(), metrics: f.address(), profiles: f.address()}
	r.process = f.command("foresail", "controller", "-n", f.home, fmt.Sprint("--shards=", f.install.shards),
		"--health-probe-bind-address=0", "--metrics-bind-address="+r.metrics, "--webhook-bind-address="+r.webhook,
		"--pprof-bind-address="+r.profiles)
	r.Args = append(r.Args, f.install.flags...)
	if f.install.proxied {
		r.proxy = r.throughProxy(f.install.delay)
	}
	f.check(r.Start())
	return r
}

// throughProxy has a process that has not started reach the cluster through a proxy, which delays each request.
func (p *process) throughProxy(delay time.Duration) *testcluster.Proxy {
	proxy := p.lab.Proxy(p.lab.b)
	proxy.Intercept(func(testcluster.Request) testcluster.Fault {
		time.Sleep(delay)
		return testcluster.Pass
	})
	config, err := clientcmd.LoadFromFile(p.kubeconfig)
	p.lab.check(err)
	for _, cluster := range config.Clusters {
		cluster.Server = proxy.Config.Host
		cluster.CertificateAuthorityData = proxy.Config.CAData
	}
	p.lab.check(clientcmd.WriteToFile(*config, p.kubeconfig))
	return proxy
}

func (f *fleet) stop() {
	for _, r := range f.replicas {
		r.stop()
	}
	f.replicas = nil
}

// measure returns a row for each replica, or one with only the time if the controller is not Foresail's.
func (f *fleet) measure(work func()) (rows []row) {
	before := map[*replica]time.Duration{}
	for _, r := range f.replicas {
		r.requests()
		before[r] = r.cpu()
	}
	started, clusterBefore := time.Now(), f.clusterCPU()
	work()
	took, clusterCPU := time.Since(started), f.clusterCPU()-clusterBefore
	for _, r := range f.replicas {
		rows = append(rows, row{
			took: took, cpu: r.cpu() - before[r], clusterCPU: clusterCPU, peakMiB: r.peak(), requests: r.requests(),
		})
	}
	if rows == nil {
		return []row{{took: took, clusterCPU: clusterCPU, requests: map[string]int{}}}
	}
	return rows
}

func (r *replica) get(url string) []byte {
	response, err := http.Get(url)
	r.lab.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	r.lab.check(err)
	return body
}

var rendersMetric = regexp.MustCompile(`(?m)^foresail_renders_total (\d+)$`)

// renders counts those of all replicas so far.
func (f *fleet) renders() (total int) {
	for _, r := range f.replicas {
		found := rendersMetric.FindSubmatch(r.get("http://" + r.metrics + "/metrics"))
		if found == nil {
			f.b.Fatal("the controller does not count its renders")
		}
		count, err := strconv.Atoi(string(found[1]))
		f.check(err)
		total += count
	}
	return total
}

// saveHeap writes the first replica's heap profile to the folder PROFILES, if that is set.
func (f *fleet) saveHeap(name string) {
	if dir := os.Getenv("PROFILES"); dir != "" {
		r := f.replicas[0]
		f.check(os.WriteFile(filepath.Join(dir, name), r.get("http://"+r.profiles+"/debug/pprof/heap?gc=1"), 0o600))
	}
}

// push sends a Git host's notice to a replica.
func (g *group) push(to *replica) {
	body := fmt.Sprintf(`{"ref": "refs/heads/main", "repository": {"html_url": %q}}`, g.repo.URL)
	request, err := http.NewRequest(http.MethodPost, "http://"+to.webhook+"/api/webhook", strings.NewReader(body))
	g.check(err)
	request.Header.Set("X-GitHub-Event", "push")
	response, err := http.DefaultClient.Do(request)
	g.check(err)
	g.check(response.Body.Close())
	if response.StatusCode != http.StatusOK {
		g.b.Fatalf("the webhook has answered %s", response.Status)
	}
}

// awaitValue returns a function that waits until a ConfigMap has a value.
func (g *group) awaitValue(name, value string) func() {
	only := metav1.ListOptions{FieldSelector: "metadata.name=" + name}
	changes, err := g.Client.CoreV1().ConfigMaps(g.namespaceOf(name)).Watch(g.b.Context(), only)
	g.check(err)
	return func() {
		defer changes.Stop()
		for change := range changes.ResultChan() {
			if config, ok := change.Object.(*corev1.ConfigMap); ok && config.Data["VALUE"] == value {
				return
			}
		}
		g.b.Fatal("the commit did not arrive")
	}
}
