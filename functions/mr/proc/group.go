package proc

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// guardScript waits for its input to close, which the kernel does when this
// process dies, and then kills its own process group.
const guardScript = `trap '' HUP INT QUIT TERM USR1 USR2; read _; kill -s KILL 0`

// A group is a process group led by a guard. The group's id cannot be reused
// until the guard is reaped, so killing it never hits a stranger.
type group struct {
	guard    *exec.Cmd
	lifeline *os.File
	killed   sync.Once
}

func newGroup() (*group, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	guard := exec.Command("/bin/sh", "-c", guardScript)
	guard.Stdin, guard.Env, guard.Dir = r, []string{}, "/"
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	err = guard.Start()
	_ = r.Close()
	if err != nil {
		_ = w.Close()
		return nil, fmt.Errorf("starting a process group: %w", err)
	}
	return &group{guard: guard, lifeline: w}, nil
}

func (g *group) id() int { return g.guard.Process.Pid }

func (g *group) kill() {
	g.killed.Do(func() { _ = syscall.Kill(-g.id(), syscall.SIGKILL) })
}

func (g *group) close() {
	g.kill()
	_ = g.lifeline.Close()
	_ = g.guard.Wait() // it was killed
}
