package fscmd

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"example.com/drover/blocks/files"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"example.com/drover/blocks/dfs"
	"example.com/drover/cmd/drover/internal/app"
)

// A session is one run of a command.
type session struct {
	flags
	app    *app.App
	view   *files.View
	client *dfs.Client // once connected
	ctx    context.Context
	in     io.Reader
	out    *bufio.Writer // keeps its first error for Flush

	rows     int // of a JSON listing, so far
	minute   string
	minuteAt int64
}

// connect opens dfs://, which a command that names only buckets and local files does without.
func (s *session) connect() (err error) {
	if s.client == nil {
		s.client, err = s.app.Files(s.ctx)
		s.view.DFS = s.client
	}
	return err
}

func (s *session) printf(format string, args ...any) { _, _ = fmt.Fprintf(s.out, format, args...) }

func (s *session) emit(v any) {
	encoder := json.NewEncoder(s.out)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(v)
}

// tidy is [app.App.Tidy], after the result.
func (s *session) tidy() {
	_ = s.out.Flush()
	s.app.Tidy(s.ctx)
}

// note tells a person something that is not the result.
func (s *session) note(format string, args ...any) {
	_ = s.out.Flush()
	s.app.Say(format, args...)
}

func count(n int64, thing string) string {
	return humanize.Comma(n) + " " + thing + when(n != 1, "s")
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// bar returns a progress bar, or nil if nobody is watching. A negative total is unknown.
func (s *session) bar(label string, total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	if f, ok := s.app.Stderr.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) || total == 0 {
		return nil
	}
	return progressbar.NewOptions64(total, append(options, progressbar.OptionSetWriter(s.app.Stderr), progressbar.OptionSetDescription(label),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSpinnerType(14))...)
}

func remove(bar *progressbar.ProgressBar) {
	if bar != nil {
		_ = bar.Finish()
	}
}

func (s *session) spin(label string) (finish func()) {
	bar := s.bar(label, -1, progressbar.OptionSetRenderBlankState(true))
	return func() { remove(bar) }
}

// meter returns the options of a transfer that shows its progress until finish.
func (s *session) meter(verb string) (o files.CopyOptions, finish func()) {
	var bar *progressbar.ProgressBar
	o.Overwrite = s.overwrite
	o.Planned = func(files, bytes int64) {
		bar = s.bar(verb+" "+count(files, "file"), bytes, progressbar.OptionShowBytes(true), progressbar.OptionUseIECUnits(true), progressbar.OptionShowCount())
	}
	o.Progress = func(n int) {
		if bar != nil {
			_ = bar.Add(n) // fails only for a source that has grown
		}
	}
	return o, func() { remove(bar) }
}

func (s *session) summarize(verb string, t files.Transfer) error {
	if s.json {
		s.emit(t)
		return nil
	}
	s.note("%s %s, %s%s%s.", verb, count(t.Files, "file"), humanize.IBytes(uint64(t.Bytes)),
		when(t.Resumed > 0, ", of which "+humanize.IBytes(uint64(t.Resumed))+" had been sent before"),
		when(t.Unchanged > 0, "; "+humanize.Comma(t.Unchanged)+" unchanged"))
	if t.UnderReplicated > 0 {
		s.note("Too few stores took the replicas of %s. A server adds the rest when it can, and so does `drover fs fsck --repair`.", count(t.UnderReplicated, "file"))
	}
	return nil
}
