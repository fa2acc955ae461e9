// Package pipe runs users' commands for stream, each and Hadoop Streaming jobs.
package pipe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
	"example.com/drover/functions/mr/driver/pages"
	"example.com/drover/functions/mr/mask"
	"example.com/drover/functions/mr/proc"
)

const (
	bufferBytes = 256 << 10
	// maxLine is the longest line that a command may print.
	maxLine = 256 << 20
)

var buffers = sync.Pool{New: func() any { return new([bufferBytes]byte) }}

// A Command is a user's program, ready to run in one task.
type Command struct {
	Role string   // for messages: "mapper"
	Args []string // from Shell or Program
	Env  []string // added to the task's

	CounterSeparator string // joins a counter's group and name
	IgnoreStatus     bool   // only a command that cannot be run has failed
	Chatty           bool   // what it prints is no result, so nothing is lost with a process that it leaves behind
}

// A Sink takes a command's output as runs of whole lines, each ended by LF.
type Sink func(lines []byte) error

// Output returns the sink that appends to the task's part.
func Output(t *mr.Task) Sink {
	return func(lines []byte) error {
		_, err := t.Write(lines)
		return err
	}
}

// A process is one run of a command.
type process struct {
	*proc.Process
	command *Command
	report  *reporter
	stderr  *mask.Writer // in front of report
	copied  chan error
}

// start runs the command, and hands its output to consume in another goroutine.
func (c *Command) start(ctx context.Context, t *mr.Task, env []string, log io.Writer, consume func(io.Reader) error) (*process, error) {
	report := &reporter{log: log, progress: t.Log(), separator: c.CounterSeparator}
	stderr := mask.New(t.Hidden).Writer(report)
	child, err := proc.Start(ctx, proc.Command{Args: c.Args, Dir: t.Dir, Env: slices.Concat(t.Env, c.Env, env), Stderr: stderr})
	if err != nil {
		return nil, fmt.Errorf("starting the %s: %w", c.Role, err)
	}
	p := &process{Process: child, command: c, report: report, stderr: stderr, copied: make(chan error, 1)}
	go func() {
		err := consume(progressReader{child.Stdout, t.Log()})
		if err != nil {
			child.Kill()
		}
		p.copied <- err
	}()
	return p, nil
}

// feed reports whether the command is still reading.
func (p *process) feed(data []byte) bool {
	_, err := p.Stdin.Write(data)
	return err == nil
}

// spend is feed for data that is not needed again, so that a command which
// prints a long line as it reads it does not double its memory.
func (p *process) spend(data []byte) bool { return pages.Spend(p.Stdin, data) == nil }

// finish ends the command's input and waits for it. The error is a
// [*proc.ExitError] if the command itself failed.
func (p *process) finish() error {
	_ = p.Stdin.Close() // a pipe has nothing to flush
	copyErr, err := <-p.copied, p.Wait()
	_ = p.stderr.Flush() // a reporter takes all
	p.report.flush()
	if copyErr != nil {
		return copyErr
	}
	exit, failed := errors.AsType[*proc.ExitError](err)
	switch {
	case err != nil && !failed:
		return err
	case failed && (!p.command.IgnoreStatus || unrunnable(exit)):
		exit.Stderr = p.report.tail // without counters
		if strayCR.MatchString(exit.Stderr.String()) && unrunnable(exit) {
			return fmt.Errorf("%w (the command, or a script that it runs, has CRLF line ends; save it with LF)", exit)
		}
		return exit
	case p.Abandoned() && !p.command.Chatty:
		return errors.New("it left a background process that could still print; end the command with wait, or give that process >/dev/null")
	}
	return p.report.err
}

func (p *process) abort() {
	p.Kill()
	_ = p.finish() // it was killed
}

// unrunnable reports whether the shell could not find or execute a program.
func unrunnable(exit *proc.ExitError) bool { return exit.Code == 126 || exit.Code == 127 }

// Run runs the command with no input, copies its output to out, and returns its
// last words on standard error. The error is a [*proc.ExitError] if the command
// itself failed.
func (c *Command) Run(t *mr.Task, out io.Writer) (stderr string, err error) {
	if c.Chatty { // on its own, since standard error may come in the middle of a secret
		log := mask.New(t.Hidden).Writer(out)
		defer func() { _ = log.Flush() }()
		out = log
	}
	p, err := c.start(t.Context(), t, nil, t.Log(), copyTo(out))
	if err != nil {
		return "", err
	}
	if err = p.finish(); err == nil {
		p.report.count(t)
	}
	return p.report.tail.Summary(), err
}

// Reduce pipes records through the command, each as the line that
// format appends, without its line end. With no format that is the key and the value.
func (c *Command) Reduce(t *mr.Task, records mr.Records, format func(dst, key, value []byte) []byte, sink Sink) error {
	p, err := c.start(t.Context(), t, nil, t.Log(), sink.drain)
	if err != nil {
		return err
	}
	space := buffers.Get().(*[bufferBytes]byte)
	defer buffers.Put(space)
	buf := space[:0]
	for more := true; more; {
		var key, value []byte
		switch key, value, more = records.Next(); {
		case !more:
		case format != nil:
			buf = append(format(buf, key, value), '\n')
		case len(key)+len(value) < driver.Long:
			buf = append(append(append(buf, key...), value...), '\n')
		default:
			more, buf = p.feed(buf) && p.spend(key) && p.spend(value), append(buf[:0], '\n')
		}
		if len(buf) >= bufferBytes/2 || !more {
			more = p.feed(buf) && more
			buf = buf[:0]
		}
	}
	if err := records.Err(); err != nil {
		p.abort()
		return err
	}
	if err := p.finish(); err != nil {
		return fmt.Errorf("%s: %w", c.Role, err)
	}
	p.report.count(t)
	return nil
}

// drain passes all of r to the sink. The end of r also ends a line.
func (s Sink) drain(r io.Reader) error {
	space := buffers.Get().(*[bufferBytes]byte)
	defer buffers.Put(space)
	var long pages.Line
	defer long.Release()
	for buf := space[:0]; ; {
		if len(buf) >= maxLine {
			return mr.Fatal(fmt.Errorf("it printed a line of over %d MiB", maxLine>>20))
		}
		if len(buf) == cap(buf) {
			buf = long.Grow(buf, maxLine+bufferBytes)
		}
		held := len(buf)
		n, err := r.Read(buf[held:min(held+bufferBytes, cap(buf))])
		buf = buf[:held+n]
		if errors.Is(err, io.EOF) {
			if len(buf) == 0 {
				return nil
			}
			return s(append(buf, '\n'))
		}
		if err != nil {
			return err
		}
		if last := bytes.LastIndexByte(buf[held:], '\n'); last >= 0 {
			end := held + last + 1
			if err := s(buf[:end]); err != nil {
				return err
			}
			buf = append(space[:0], buf[end:]...)
			long.Release()
		}
	}
}

func copyTo(w io.Writer) func(io.Reader) error {
	return func(r io.Reader) error {
		_, err := io.Copy(w, r)
		return err
	}
}

// A progressReader counts a command's output as progress.
type progressReader struct {
	io.Reader
	progress io.Writer
}

func (r progressReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	_, _ = r.progress.Write(nil)
	return n, err
}
