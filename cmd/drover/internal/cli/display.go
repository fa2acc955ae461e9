package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/api"
	"example.com/drover/functions/mr"
)

// patience is how long a job may wait before a log, which has no bar, says why.
const patience = 2 * time.Second

// A display shows a job's progress on standard error, and how it ended.
type display struct {
	*app.App
	json     bool
	terminal bool

	mu      sync.Mutex
	waiting string
	logged  time.Time // when the headway last was
	bar     *progressbar.ProgressBar
	latest  *api.Job // of a job that has not ended
	held    bool     // the bar is not to be drawn yet
}

func newDisplay(a *app.App, json bool) *display {
	d := &display{App: a, json: json, terminal: app.IsTerminal(a.Stderr), held: a.Quiet, logged: time.Now()}
	if d.held && d.terminal {
		time.AfterFunc(time.Second, func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			d.held = false
			d.draw()
		})
	}
	return d
}

const barSteps = 1000

func (d *display) update(job api.Job) {
	switch {
	case !d.terminal:
		d.noteWaiting(job)
		d.noteHeadway(job)
	case job.State.Ended():
		d.clear()
	default:
		d.mu.Lock()
		defer d.mu.Unlock()
		d.latest = &job
		d.draw()
	}
}

func (d *display) draw() {
	if d.held || d.latest == nil {
		return
	}
	if d.bar == nil {
		d.bar = progressbar.NewOptions(barSteps, progressbar.OptionSetWriter(d.Stderr), progressbar.OptionSetWidth(24),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(true), progressbar.OptionShowDescriptionAtLineEnd())
	}
	d.bar.Describe(activity(*d.latest))
	_ = d.bar.Set(min(int(d.latest.Progress*barSteps), barSteps-1)) // a bar that cannot be drawn is no loss
}

func (d *display) noteWaiting(job api.Job) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if job.Waiting == d.waiting {
		return
	}
	if d.waiting = job.Waiting; job.Waiting != "" {
		time.AfterFunc(patience, func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			if d.waiting == job.Waiting {
				d.Say("job %s is waiting %s", job.ID, job.Waiting)
			}
		})
	}
}

func (d *display) clear() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.latest = nil; d.bar != nil {
		_ = d.bar.Clear()
		d.bar = nil
	}
}

// activity says in a few words what a job is doing.
func activity(job api.Job) string {
	width, _, _ := term.GetSize(int(os.Stderr.Fd()))
	text := "waiting " + job.Waiting
	var running []string
	for _, s := range job.Stages {
		if job.Waiting == "" && s.Done < s.Total {
			running = append(running, fmt.Sprintf("%s %d/%d", stageName(s), s.Done, s.Total))
			text = strings.Join(running, ", ")
		}
	}
	if far := headway(job); job.Waiting == "" && job.Pages.Done > 0 {
		text = far
	} else if job.Waiting == "" && far != "" {
		text += ", " + far
	}
	return fmt.Sprintf("%.*s", max(40, width-50), app.Printable(text))
}

func stageName(s api.Stage) string {
	name := strings.TrimSpace(s.Step + " " + s.Name)
	if s.Round > 0 {
		name += fmt.Sprintf(" (round %d)", s.Round+1)
	}
	return name
}

// end shows the outcome of following a job, and returns the command's error.
func (d *display) end(job api.Job, err error) error {
	d.clear()
	if err != nil {
		return err
	}
	if d.json {
		if err := d.JSON(job); err != nil {
			return err
		}
	}
	for _, note := range job.Notes {
		d.Say("%s", app.Printable(note))
	}
	switch {
	case job.State == api.Succeeded && d.Quiet && slices.Contains(job.Outputs, app.Stdout):
		if job.Rejects > 0 {
			d.Say("rejected %s", english.Plural(int(job.Rejects), "row", ""))
		}
		return nil
	case job.Mistake:
		return errors.New(printableLines(job.Error))
	case job.State == api.Succeeded:
		d.Say("%s", summary(job))
		return nil
	case job.State == api.Cancelled && job.Error != "":
		return fmt.Errorf("job %s was cancelled: %s", job.ID, job.Error)
	case job.State == api.Cancelled:
		return fmt.Errorf("job %s was cancelled; to continue it: drover job resume %[1]s", job.ID)
	case job.Partial:
		d.Say("%s", summary(job))
		return &app.Exit{Code: app.ExitRejected, Err: errors.New(app.Printable(job.Error))}
	}
	return fmt.Errorf("job %s failed: %s", job.ID, app.Printable(job.Error))
}

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = app.Printable(line)
	}
	return strings.Join(lines, "\n")
}

func summary(job api.Job) string {
	facts := []string{english.Plural(job.Tasks.Total, "task", "")}
	if job.Tasks.Cached > 0 {
		facts[0] += fmt.Sprintf(" (%d cached)", job.Tasks.Cached)
	}
	counters := job.Counters
	if n := counters["input_files"]; n > 0 {
		facts = append(facts, fmt.Sprintf("read %s in %s", humanize.IBytes(uint64(counters["input_bytes"])), english.Plural(int(n), "file", "")))
	}
	if n := counters["input_skipped"]; n > 0 {
		facts = append(facts, fmt.Sprintf("skipped %s", english.Plural(int(n), "file", "")))
	}
	for _, name := range []string{mr.RowsImported, mr.RowsExported, mr.RowsUpdated} {
		if n, ok := counters[name]; ok {
			facts = append(facts, strings.TrimPrefix(name, "rows_")+" "+english.Plural(int(n), "row", ""))
		}
	}
	if job.Rejects > 0 {
		facts = append(facts, fmt.Sprintf("rejected %d", job.Rejects))
	}
	if len(job.Outputs) > 0 && job.Outputs[0] != app.Stdout {
		facts = append(facts, fmt.Sprintf("wrote %s to %s", humanize.IBytes(uint64(counters["output_bytes"])), strings.Join(job.Outputs, ", ")))
	}
	line := app.Printable(fmt.Sprintf("%s %s in %s (job %s): %s", job.Name, job.State, took(job), job.ID, strings.Join(facts, ", ")))
	if n := counters["input_cuts"]; n > 0 {
		line += fmt.Sprintf("\nnote: %s began in the middle of a file; if yours skips a header or must see all of a file, run again with --whole-files", english.Plural(int(n), "mapper", ""))
	}
	return line
}

func took(job api.Job) time.Duration {
	d := job.Took()
	if d > time.Minute {
		return d.Round(time.Second)
	}
	return d.Round(time.Millisecond)
}
