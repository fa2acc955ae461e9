package child

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/proc"
	"example.com/drover/runtime/child/internal/wire"
	"example.com/drover/runtime/executor"
)

// launcher moves the supervisor's pipes out of the way before any of the user's
// code runs, so that everything it prints is log.
var launcher = fmt.Sprintf(`exec "$0" %d<&3 %d<&0 %d>&1 </dev/null >&2`, wire.Window, wire.FromWorker, wire.ToWorker)

// grace is how long a child that has finished, or hung up, has to complete its log.
const grace = 5 * time.Second

// A process is a running child. It does one thing at a time.
type process struct {
	proc    *proc.Process
	conn    *wire.Conn
	log     *logSwitch
	greeted bool
	buf     []byte
	wait    func() error // ends the use of conn
}

func start(executable, dir string, env []string, to log) (*process, error) {
	executable, err := filepath.Abs(executable)
	if err != nil {
		return nil, err
	}
	shared, err := windowFile()
	if err != nil {
		return nil, fmt.Errorf("starting the function: %w", err)
	}
	defer func() { _ = shared.Close() }()
	p := &process{log: newLogSwitch(to)}
	window, err := wire.MapWindow(int(shared.Fd()))
	if err != nil {
		return nil, fmt.Errorf("starting the function: %w", err)
	}
	p.proc, err = proc.Start(context.Background(), proc.Command{
		Args: []string{"/bin/sh", "-c", launcher, executable}, Dir: dir, Env: env, Stderr: p.log, Extra: []*os.File{shared},
	})
	if err != nil {
		_ = syscall.Munmap(window)
		return nil, fmt.Errorf("starting the function: %w", err)
	}
	p.conn = wire.NewConn(p.proc.Stdout, p.proc.Stdin, window)
	p.wait = sync.OnceValue(func() error {
		_ = syscall.Munmap(window)
		return p.proc.Wait()
	})
	return p, nil
}

func (p *process) alive() bool {
	select {
	case <-p.proc.Exited():
		return false
	default:
		return true
	}
}

func (p *process) stop() {
	p.proc.Kill()
	_ = p.wait() // it was killed
}

// do gives an order and answers the child's calls until it is done.
func (p *process) do(ctx context.Context, order wire.Order, host executor.Host, to log) (wire.Message, []byte, error) {
	p.log.attach(to)
	unwatch := context.AfterFunc(ctx, p.proc.Kill)
	done, data, err := p.converse(order, host)
	if !unwatch() {
		err = context.Cause(ctx)
	}
	return done, data, err
}

func (p *process) converse(order wire.Order, host executor.Host) (done wire.Message, data []byte, err error) {
	if err := p.greet(); err != nil {
		return done, nil, err
	}
	s := &server{host: host, runs: map[int64]io.ReadCloser{}}
	defer s.close()
	for err = p.conn.Send(order, nil); err == nil; err = p.conn.Send(s.answer(done, p.buf)) {
		done = wire.Message{}
		if p.buf, err = p.conn.Receive(&done, p.buf); err != nil {
			break
		}
		if done.Op == wire.Done {
			if !p.log.awaitEnd(grace) {
				p.stop()
			}
			return done, p.buf, s.restore(done.Error)
		}
	}
	return done, nil, p.death()
}

func (p *process) greet() error {
	if p.greeted {
		return nil
	}
	greeting := make([]byte, len(wire.Greeting))
	if _, err := io.ReadFull(p.proc.Stdout, greeting); err != nil {
		return p.death()
	}
	if p.greeted = string(greeting) == wire.Greeting; !p.greeted {
		return mr.Fatal(fmt.Errorf("the function speaks %q and this worker %q: build it with the cluster's release of drover",
			greeting[:len(greeting)-1], wire.Greeting[:len(greeting)-1]))
	}
	return nil
}

// death says why the child has stopped talking.
func (p *process) death() error {
	defer time.AfterFunc(grace, p.proc.Kill).Stop()
	err := p.wait()
	words, tail := p.log.lastWords()
	if words != "" {
		return errors.New("the function crashed: " + words)
	}
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		exit.Stderr = tail // without secrets
	}
	if err == nil {
		return errors.New("the function called os.Exit before its task was done")
	}
	return fmt.Errorf("the function ended with %w", err)
}

// Describe runs an executable, here and with this process's environment, to ask
// for its function and, given a setup, for its plan. What it prints goes to out.
func Describe(ctx context.Context, executable string, setup *mr.Setup, out io.Writer) (d wire.Description, err error) {
	p, err := start(executable, "", os.Environ(), log{Writer: out})
	if err != nil {
		return d, err
	}
	defer p.stop()
	var order wire.Order
	if setup != nil {
		order = wire.Order{Plan: true, Setup: *setup}
	}
	_, data, err := p.do(ctx, order, nil, log{Writer: out})
	if err != nil {
		return d, err
	}
	err = json.Unmarshal(data, &d)
	return d, err
}
