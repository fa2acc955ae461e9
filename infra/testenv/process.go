package testenv

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// startTimeout is generous, for loaded machines.
const startTimeout = 2 * time.Minute

// A Process is a server that can be killed, paused and started again. Its
// methods are for one goroutine at a time.
type Process struct {
	t     T
	argv  []string
	env   []string
	ready func() bool
	log   string

	cmd  *exec.Cmd
	done chan struct{}
}

// Run starts a program, with env added to the test's environment, and waits
// until ready, if not nil, holds. The program's process group is killed when
// the test ends, or the test's process dies.
func Run(t T, ready func() bool, env []string, argv ...string) *Process {
	t.Helper()
	p := newProcess(t, ready, env, argv...)
	p.Start()
	return p
}

func newProcess(t T, ready func() bool, env []string, argv ...string) *Process {
	p := &Process{t: t, argv: argv, env: env, ready: ready, log: filepath.Join(t.TempDir(), "log")}
	t.Cleanup(func() {
		p.Kill()
		if log := p.Log(); t.Failed() && log != "" {
			t.Logf("the end of the log of %s:\n%s", filepath.Base(argv[0]), log[max(0, len(log)-4096):])
		}
	})
	return p
}

// Start starts the program again after it has ended, on the same address and data.
func (p *Process) Start() {
	p.t.Helper()
	p.launch()
	p.await()
}

func (p *Process) launch() {
	p.t.Helper()
	log, err := os.OpenFile(p.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(p.t, err)
	defer func() { _ = log.Close() }()
	cmd := exec.Command(p.argv[0], p.argv[1:]...)
	cmd.Env = append(os.Environ(), p.env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(p.t, cmd.Start())
	done := make(chan struct{})
	p.cmd, p.done = cmd, done

	// The guard's input closes when the program ends, or this process does.
	guard := exec.Command("/bin/sh", "-c", `read -r _; kill -s KILL -- "-$0"`, strconv.Itoa(cmd.Process.Pid))
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	leash, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	go func() {
		defer close(done)
		_ = cmd.Wait()
		if err == nil {
			_ = leash.Close()
			_ = guard.Wait()
		}
	}()
	must(p.t, err)
}

func (p *Process) await() {
	p.t.Helper()
	deadline := time.After(startTimeout)
	for p.ready != nil && !p.ready() {
		select {
		case <-p.done:
			p.t.Fatalf("%s ended while starting: %v", p.argv[0], p.cmd.ProcessState)
		case <-deadline:
			p.t.Fatalf("%s is not ready after %v", p.argv[0], startTimeout)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Pid returns the id of the process last started.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal sends a signal, such as SIGSTOP, SIGCONT or SIGTERM.
func (p *Process) Signal(sig syscall.Signal) {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(sig))
}

// Wait waits for the process to end and returns its exit code, or -1 after a signal.
func (p *Process) Wait() int {
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

// Kill sends SIGKILL, if the process is running, and waits for its end.
func (p *Process) Kill() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill()
		p.Wait()
	}
}

// Log returns all that the program has printed.
func (p *Process) Log() string {
	data, _ := os.ReadFile(p.log)
	return string(data)
}

// Answers returns a readiness check that holds when url answers 200.
func Answers(url string) func() bool {
	client := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	return func() bool {
		resp, err := client.Get(url)
		if err != nil {
			return false
		}
		_ = resp.Body.Close()
		return resp.StatusCode == http.StatusOK
	}
}

func must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
