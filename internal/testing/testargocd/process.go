package testargocd

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"foresail.dev/foresail/internal/testing/testcluster"
)

// logTail is how many bytes of each log a failed test shows.
const logTail = 6000

// Process is one of Argo CD's programs.
type Process struct {
	*os.Process

	tb      testing.TB
	name    string
	logFile string
	ended   chan struct{}
}

func start(tb testing.TB, name string, command *exec.Cmd) *Process {
	tb.Helper()
	p := &Process{tb: tb, name: name, logFile: filepath.Join(tb.TempDir(), "log"), ended: make(chan struct{})}
	log, err := os.Create(p.logFile)
	must(tb, err)
	defer log.Close()
	command.Stdout = log
	command.Stderr = log
	must(tb, command.Start())
	p.Process = command.Process
	go func() {
		defer close(p.ended)
		_ = command.Wait() // it is killed, or its log says why it ended
	}()
	tb.Cleanup(func() {
		p.Stop()
		if text := p.Log(); tb.Failed() {
			tb.Logf("the end of the log of %s:\n%s", name, text[max(len(text)-logTail, 0):])
		}
	})
	return p
}

// Stop ends the process, and waits for that.
func (p *Process) Stop() {
	_ = p.Kill() // it may have ended already
	<-p.ended
}

// Log returns all that the process has written.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.logFile)
	must(p.tb, err)
	return string(text)
}

func (p *Process) awaitListener(address string) {
	p.tb.Helper()
	testcluster.Eventually(p.tb, p.name+" to listen", func() bool {
		select {
		case <-p.ended:
			p.tb.Fatalf("%s has ended", p.name)
		default:
		}
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil
	})
}
