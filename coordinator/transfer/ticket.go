package transfer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/task"
)

// A ticket says where one output of a job belongs. Its key is Output.Job, and the job's status has it.
type ticket struct {
	Version int         `cbor:"1,keyasint"`
	Output  task.Output `cbor:"2,keyasint"`
	Header  bool        `cbor:"3,keyasint,omitempty"` // of release 0.1.0, which wrote no marker: every part begins with the same record
	// Delivered is when the job had ended, in Unix nanoseconds, if the partial
	// result that it had then has been delivered.
	Delivered int64 `cbor:"4,keyasint,omitempty"`
	// Begun says that a download may have put some of the files in place.
	Begun bool `cbor:"5,keyasint,omitempty"`
	// Result is the path on dfs:// where a server writes the output.
	Result string `cbor:"6,keyasint,omitempty"`
}

const (
	ticketVersion = 1
	// ticketLife is far longer than jobs are remembered by default.
	ticketLife = 90 * 24 * time.Hour
)

func (c *Courier) ticketDir(key string) string { return filepath.Join(c.dir, "deliveries", key) }

// printFolder is where a job on this machine writes what is to be printed. No job takes it for input.
func (c *Courier) printFolder(key string) string {
	return filepath.Join(c.ticketDir(key), files.OwnName, key)
}

// Forget drops a ticket, and any result that waits with it.
func (c *Courier) Forget(key string) error {
	if !isKey(key) {
		return nil
	}
	return os.RemoveAll(c.ticketDir(key))
}

// isKey keeps what a server says from naming any other folder.
func isKey(key string) bool { return key != "" && !strings.ContainsAny(key, "./") }

func (c *Courier) saveTicket(t ticket) error {
	t.Version = ticketVersion
	dir := c.ticketDir(t.Output.Job)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "ticket"), task.Encode(t), 0o600)
}

// loadTicket returns nil if there is none.
func (c *Courier) loadTicket(key string) (t *ticket, err error) {
	name := filepath.Join(c.ticketDir(key), "ticket")
	data, err := os.ReadFile(name)
	switch {
	case !isKey(key) || errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case task.Decode(data, &t) != nil || t == nil || t.Version != ticketVersion:
		return nil, fmt.Errorf("%s is damaged, or of a later release", name)
	case t.Result == "": // as release 0.1.0 named it
		t.Result = path.Join(files.ResultsFolder, key, strings.ToValidUTF8(strings.TrimPrefix(t.Output.Location, files.Stdout), "?"))
	}
	return t, nil
}

func (c *Courier) dropOldTickets() (err error) {
	entries, _ := os.ReadDir(c.ticketDir("")) // saving one will meet any fault
	for _, e := range entries {
		if info, failure := e.Info(); failure == nil && time.Since(info.ModTime()) > ticketLife {
			err = errors.Join(err, c.Forget(e.Name()))
		}
	}
	return err
}
