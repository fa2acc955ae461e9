package app

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/transfer"
	"example.com/drover/infra/engine"
)

// Stdout is the output that prints a job's result.
const Stdout = files.Stdout

// openCourier returns the courier that goes with Jobs.
func (a *App) openCourier() (*transfer.Courier, error) {
	if _, err := a.Jobs(); err != nil || a.courier != nil {
		return a.courier, err
	}
	s, _ := a.Settings()
	server, _ := a.Client()
	c := transfer.New(server, engine.Functions, s.DataDir)
	c.Stdout, c.Say, c.Meter, c.Waiting, c.Files, c.Start = a.Stdout, a.Say, a.meter, a.outageNotice(), a.Files, a.embedded.Start
	if c.Terminal = IsTerminal(a.Stdout); server == nil {
		n, _ := a.Node()
		c.Reach, c.Expander = &n.Access.System, a.embedded.Expander
	}
	a.courier = c
	return c, nil
}

// Deliver brings home the outputs of a job that has ended, if this data folder awaits any.
func (a *App) Deliver(ctx context.Context, job api.Job) error {
	c, err := a.openCourier()
	if err != nil {
		return err
	}
	if slices.Contains(job.Outputs, Stdout) {
		// Without this a closed pipe would end the process before it had tidied up. It
		// stays in force, since the summary may go into the same pipe.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	}
	return c.Deliver(ctx, job)
}

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// quickBytes is the largest transfer that a quiet command does not mention.
const quickBytes = 64 << 20

// meter states the size of a transfer and, on a terminal, shows its progress.
func (a *App) meter(verb string, count, bytes int64) (add func(int), done func()) {
	if count > 0 && (!a.Quiet || bytes > quickBytes) {
		a.Say("%s %s (%s)", verb, english.Plural(int(count), "file", ""), humanize.IBytes(uint64(bytes)))
	}
	if !IsTerminal(a.Stderr) || bytes <= 1<<20 || a.Quiet && bytes <= quickBytes {
		return func(int) {}, func() {}
	}
	bar := progressbar.NewOptions64(bytes, progressbar.OptionSetWriter(a.Stderr), progressbar.OptionShowBytes(true),
		progressbar.OptionUseIECUnits(true), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	return func(n int) { _ = bar.Add(n) }, func() { _ = bar.Finish() } // a bar that cannot be drawn is no loss
}
