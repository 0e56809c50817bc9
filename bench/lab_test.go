package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"foresail.dev/foresail/internal/testing/testcluster"
	. "foresail.dev/foresail/internal/testing/testsync"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Main(m)) }

// lab is a fresh cluster whose audit log tells who asked for what.
type lab struct {
	*testcluster.Cluster
	b     *testing.B
	audit string
	users int
}

func newLab(b *testing.B) *lab {
	b.Helper()
	b.ReportMetric(0, "ns/op") // the figures are in the rows
	l := &lab{b: b, audit: filepath.Join(b.TempDir(), "audit.log")}
	l.Cluster = testcluster.Start(b, "--audit-log", l.audit)
	fmt.Printf("\n%-26s %-10s %8s %6s %8s %6s  %s\n", "workload", "tool", "seconds", "CPU", "cluster", "MiB", "requests")
	return l
}

func (l *lab) check(err error) {
	l.b.Helper()
	if err != nil {
		l.b.Fatal(err)
	}
}

// process is a program that runs as an administrator of its own.
type process struct {
	*exec.Cmd
	lab        *lab
	user       string
	kubeconfig string
	// read is how much of the audit log has been counted.
	read    int64
	peakMiB atomic.Uint64
	output  strings.Builder
}

// command prepares a program of ../bin, where make puts them.
func (l *lab) command(program string, args ...string) *process {
	l.users++
	name := fmt.Sprint("user-", l.users)
	l.Apply(l.b, "default", Docs{Account(name), Binding(name, name).Merge(
		"{kind: ClusterRoleBinding, roleRef: {kind: ClusterRole, name: cluster-admin}, "+
			"subjects: [{kind: ServiceAccount, name: %s, namespace: default}]}", name)}.String())
	_, kubeconfig := l.As(l.b, "default", name)
	info, err := os.Stat(l.audit)
	l.check(err)
	p := &process{
		Cmd:  exec.Command(filepath.Join("..", "bin", program), args...),
		lab:  l,
		user: "system:serviceaccount:default:" + name,
		read: info.Size(),

		kubeconfig: kubeconfig,
	}
	p.Env, p.Stderr = append(os.Environ(), "KUBECONFIG="+kubeconfig, "HOME="+l.b.TempDir()), &p.output
	return p
}

// peak reads the most resident memory so far. It is 0 where there is no /proc.
// The figure that wait returns will not do: on Linux it includes the parent's.
func (p *process) peak() uint64 {
	if proc, err := procfs.NewProc(p.Process.Pid); err == nil {
		if status, err := proc.NewStatus(); err == nil && status.VmHWM > 0 {
			p.peakMiB.Store(status.VmHWM >> 20)
		}
	}
	return p.peakMiB.Load()
}

func (p *process) cpu() time.Duration { return cpuOf(p.Process.Pid) }

func (l *lab) clusterCPU() time.Duration { return cpuOf(l.Pid()) }

// cpuOf reads a process's processor time so far, without that of its children. It is 0 where there is no /proc.
func cpuOf(pid int) time.Duration {
	if proc, err := procfs.NewProc(pid); err == nil {
		if stat, err := proc.Stat(); err == nil {
			return time.Duration(stat.CPUTime() * float64(time.Second))
		}
	}
	return 0
}

func (p *process) stop() {
	_ = p.Process.Signal(syscall.SIGTERM) // it may have ended
	_ = p.Wait()
}

func (p *process) run() row {
	before := p.lab.clusterCPU()
	r := p.measure(p.lab.b)
	r.clusterCPU = p.lab.clusterCPU() - before
	r.requests = p.requests()
	return r
}

// measure runs the program, and needs no cluster.
func (p *process) measure(b *testing.B) row {
	started := time.Now()
	ended := make(chan error)
	if err := p.Start(); err != nil {
		b.Fatal(err)
	}
	go func() { ended <- p.Wait() }()
	for ticks := time.Tick(10 * time.Millisecond); ; {
		select {
		case <-ticks:
			p.peak()
		case err := <-ended:
			if err != nil {
				b.Fatalf("%s: %v\n%s", p, err, &p.output)
			}
			cpu := p.ProcessState.UserTime() + p.ProcessState.SystemTime()
			return row{took: time.Since(started), cpu: cpu, peakMiB: p.peakMiB.Load()}
		}
	}
}

// requests counts the process's requests since the last call, by verb. Dry runs and Leases count apart.
func (p *process) requests() map[string]int {
	file, err := os.Open(p.lab.audit)
	p.lab.check(err)
	defer file.Close()
	counts := map[string]int{}
	for lines := bufio.NewReader(io.NewSectionReader(file, p.read, 1<<62)); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return counts
		}
		p.read += int64(len(line))
		var e struct {
			Stage, Verb, RequestURI string
			User                    struct{ Username string }
			ObjectRef               struct{ Resource string }
		}
		switch p.lab.check(json.Unmarshal(line, &e)); {
		case e.User.Username != p.user, e.Verb == "watch" && e.Stage != "ResponseStarted":
		case e.ObjectRef.Resource == "leases":
			counts["lease"]++
		case e.ObjectRef.Resource == "applications" && e.Verb == "patch",
			e.ObjectRef.Resource == "applications" && e.Verb == "update":
			counts["status"]++
		case strings.Contains(e.RequestURI, "dryRun="):
			counts["dry-run"]++
		default:
			counts[e.Verb]++
		}
	}
}

// row is one measurement.
type row struct {
	took, cpu, clusterCPU time.Duration
	peakMiB               uint64
	requests              map[string]int
}

func (r row) print(workload, tool string) {
	var counts []string
	for _, verb := range slices.Sorted(maps.Keys(r.requests)) {
		counts = append(counts, fmt.Sprint(r.requests[verb], " ", verb))
	}
	fmt.Printf("%-26s %-10s %8.2f %6.2f %8.2f %6d  %s\n",
		workload, tool, r.took.Seconds(), r.cpu.Seconds(), r.clusterCPU.Seconds(), r.peakMiB, strings.Join(counts, ", "))
}

func median(rows []row) row {
	slices.SortFunc(rows, func(a, b row) int { return int(a.took - b.took) })
	return rows[len(rows)/2]
}
