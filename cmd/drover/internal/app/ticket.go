package app

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/runtime/task"
)

// A ticket says where one output of a job really belongs. It is kept in the data
// folder, so that "job wait" and "job resume" can deliver too. Its key is
// Output.Job, and part of the output that the job knows.
type ticket struct {
	Version int         `cbor:"1,keyasint"`
	Output  task.Output `cbor:"2,keyasint"`
	Header  bool        `cbor:"3,keyasint,omitempty"` // every part begins with the same record, though no marker may say so
	// Delivered is when the job had ended, in Unix nanoseconds, if the partial
	// result that it had then has been delivered.
	Delivered int64 `cbor:"4,keyasint,omitempty"`
	// Begun says that a download may have put some of the files in place.
	Begun bool `cbor:"5,keyasint,omitempty"`
}

const (
	ticketVersion = 1
	// ticketLife is far longer than jobs are remembered by default.
	ticketLife = 90 * 24 * time.Hour
)

// result returns where a server writes the ticket's output. The name holds the
// real one, so that it can be shown once the ticket is gone.
func (t ticket) result() files.Location {
	at := files.Location{Kind: files.DFS, Path: path.Join(files.ResultsFolder, t.Output.Job)}
	if t.Output.Location != Stdout {
		at.Path += strings.ToValidUTF8(t.Output.Location, "?") // a spec is JSON
	}
	return at
}

// Shown returns a job's status with its outputs named as they were given.
func Shown(job api.Job) api.Job {
	job.Outputs = slices.Clone(job.Outputs)
	job.Notes = slices.Clone(job.Notes)
	for i, output := range job.Outputs {
		_, job.Outputs[i] = files.Ticket(output)
		job.Error = strings.ReplaceAll(job.Error, output, job.Outputs[i])
		for k, note := range job.Notes {
			job.Notes[k] = strings.ReplaceAll(note, output, job.Outputs[i])
		}
	}
	return job
}

func (a *App) ticketDir(key string) string {
	s, _ := a.Settings() // there is no job without them
	return filepath.Join(s.Path("deliveries"), key)
}

func (a *App) saveTicket(t ticket) error {
	t.Version = ticketVersion
	dir := a.ticketDir(t.Output.Job)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "ticket"), task.Encode(t), 0o600)
}

// loadTicket returns nil if there is none.
func (a *App) loadTicket(key string) (t *ticket, err error) {
	name := filepath.Join(a.ticketDir(key), "ticket")
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil && (task.Decode(data, &t) != nil || t == nil || t.Version != ticketVersion) {
		err = fmt.Errorf("%s is damaged, or of a later release", name)
	}
	return t, err
}

func (a *App) dropOldTickets() error {
	entries, _ := os.ReadDir(a.ticketDir("")) // saving one will meet any fault
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > ticketLife {
			if err := os.RemoveAll(a.ticketDir(e.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}
