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

// meter states the size of a transfer and, on a terminal, shows its progress.
func (a *App) meter(verb string, count, bytes int64) (add func(int), done func()) {
	if count > 0 {
		a.Say("%s %s (%s)", verb, english.Plural(int(count), "file", ""), humanize.IBytes(uint64(bytes)))
	}
	f, ok := a.Stderr.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) || bytes <= 1<<20 {
		return func(int) {}, func() {}
	}
	bar := progressbar.NewOptions64(bytes, progressbar.OptionSetWriter(f), progressbar.OptionShowBytes(true),
		progressbar.OptionUseIECUnits(true), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	return func(n int) { _ = bar.Add(n) }, func() { _ = bar.Finish() } // a bar that cannot be drawn is no loss
}
