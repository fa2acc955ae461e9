// Package proc supervises child processes: Go functions, and the commands of
// stream and each. A child runs in a process group of its own, which ends with
// the child, with its context, and with this process, however that dies.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// linger is how long a child's descendants may keep its pipes open after it
// has exited.
const linger = 2 * time.Second

// A Command says what to run.
type Command struct {
	Args   []string   // the program, as a path or a name on this process's PATH, and its arguments
	Dir    string     // the working folder
	Env    []string   // the whole environment; nothing is inherited
	Stderr io.Writer  // written to by one goroutine, until Wait returns; may be nil
	Extra  []*os.File // descriptors 3 and up, which stay the caller's to close
}

// A Process is a running child. Wait must be called.
type Process struct {
	// Stdin fails once the child has stopped reading or has ended.
	Stdin io.WriteCloser
	// Stdout ends soon after the child does, even if a descendant holds it open.
	Stdout io.Reader

	ctx            context.Context
	unwatch        func() bool
	cmd            *exec.Cmd
	group          *group
	stdin          *os.File
	stdout, stderr *outlet
	tail           Tail
	exited, logged chan struct{}
	status         error // set before exited is closed
}

// Start runs a command. When ctx ends, its whole group is killed.
func Start(ctx context.Context, c Command) (*Process, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	ours, theirs, err := openPipes()
	if err != nil {
		return nil, err
	}
	defer closeAll(theirs)
	p := &Process{
		ctx: ctx, stdin: ours[0], stdout: &outlet{file: ours[1]}, stderr: &outlet{file: ours[2]},
		exited: make(chan struct{}), logged: make(chan struct{}),
	}
	p.Stdin, p.Stdout = p.stdin, p.stdout
	if err := p.launch(c, theirs); err != nil {
		closeAll(ours)
		return nil, err
	}
	go func() {
		p.status = p.cmd.Wait()
		deadline := time.Now().Add(linger)
		for _, f := range ours {
			_ = f.SetDeadline(deadline) // fails only on a closed pipe
		}
		close(p.exited)
	}()
	go p.copyStderr(c.Stderr)
	p.unwatch = context.AfterFunc(ctx, p.Kill)
	return p, nil
}

func (p *Process) launch(c Command, stdio []*os.File) (err error) {
	if p.group, err = newGroup(); err != nil {
		return err
	}
	for pause := time.Millisecond; ; pause *= 2 {
		p.cmd = exec.Command(c.Args[0], c.Args[1:]...)
		p.cmd.Dir, p.cmd.Env, p.cmd.ExtraFiles = c.Dir, append([]string{}, c.Env...), c.Extra
		p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = stdio[0], stdio[1], stdio[2]
		p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: p.group.id()}
		// A program that was just written is busy while another goroutine's
		// fork still holds the descriptor that wrote it.
		if err = p.cmd.Start(); !errors.Is(err, syscall.ETXTBSY) || pause > time.Second {
			break
		}
		time.Sleep(pause)
	}
	if err != nil {
		p.group.close()
	}
	return err
}

func (p *Process) copyStderr(log io.Writer) {
	defer close(p.logged)
	buf := make([]byte, 16<<10)
	for {
		n, err := p.stderr.Read(buf)
		if err != nil {
			return
		}
		_, _ = p.tail.Write(buf[:n])
		if log != nil {
			_, _ = log.Write(buf[:n]) // a broken log must not block the child
		}
	}
}

// Pid returns the child's process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Exited is closed once the child itself has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Signal signals the child alone, unless it has ended.
func (p *Process) Signal(sig syscall.Signal) { _ = p.cmd.Process.Signal(sig) }

// Kill ends the child and its group. It may be called at any time.
func (p *Process) Kill() {
	select {
	case <-p.exited:
	default:
		killSubgroups(p.Pid())
	}
	p.group.kill()
	_ = p.cmd.Process.Kill() // in case it has left the group
}

// Wait waits for the child, kills what is left of its group and closes the
// pipes, so read Stdout to its end, or call Kill, first. The error is the
// context's cause if that has ended, or else an [*ExitError] or nil.
func (p *Process) Wait() error {
	<-p.exited
	<-p.logged
	p.unwatch()
	p.group.close()
	closeAll([]*os.File{p.stdin, p.stdout.file, p.stderr.file})
	if p.ctx.Err() != nil {
		return context.Cause(p.ctx)
	}
	exit, ok := errors.AsType[*exec.ExitError](p.status)
	if !ok {
		return p.status
	}
	e := &ExitError{Code: exit.ExitCode(), Stderr: p.tail}
	if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
		e.Signal = status.Signal()
	}
	return e
}

// Abandoned reports, after Wait, whether Stdout was cut off while a descendant
// of the child still held it open.
func (p *Process) Abandoned() bool { return p.stdout.abandoned.Load() }

// An ExitError is a child's failure.
type ExitError struct {
	Code   int            // -1 after a signal
	Signal syscall.Signal // or 0
	Stderr Tail
}

func (e *ExitError) Error() string {
	status := fmt.Sprintf("exit status %d", e.Code)
	if e.Signal != 0 {
		status = fmt.Sprintf("signal %d (%v)", int(e.Signal), e.Signal)
	}
	if words := e.Stderr.Summary(); words != "" {
		return status + ": " + words
	}
	return status
}
