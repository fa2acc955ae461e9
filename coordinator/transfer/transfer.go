// Package transfer runs jobs that name the caller's own files. It sends those to
// the server, and brings home the outputs that belong here or are to be printed.
package transfer

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/client"
	"example.com/drover/coordinator/files/remote"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/registry"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/suggest"
	"example.com/drover/runtime/blob"
)

// A Courier carries files for one server. Its methods may be called at once.
type Courier struct {
	// Stdout takes the output "-".
	Stdout io.Writer
	// Terminal says that Stdout is one, and takes only text.
	Terminal bool
	// Meter is told the size of an upload or download, which it then follows until done is called.
	Meter func(verb string, files, bytes int64) (add func(bytes int), done func())
	// Say is told what the user should know, and what is no failure.
	Say func(format string, args ...any)
	// Waiting, if set, is told why a delivery waits for storage, and nil when it goes on.
	Waiting func(error)
	// Files opens the server's dfs://.
	Files func(context.Context) (*dfs.Client, error)
	// Start runs a job on this machine, for a courier without a server. Nothing is sent then.
	Start func(ctx context.Context, checked *spec.Checked, key string) (api.Job, error)

	// Reach is what such a job can read, and Expander returns one for it.
	Reach    *files.System
	Expander func() *spec.Expander

	server    *client.Client
	functions registry.Functions
	dir       string
	held      sync.Map // of *output.Reservation, by ticket: the local outputs that await results
}

// New returns a silent courier for jobs of some functions. It notes in a folder
// what it awaits, so that a later process with that folder can deliver it.
func New(server *client.Client, functions registry.Functions, dir string) *Courier {
	return &Courier{
		server: server, functions: functions, dir: dir, Stdout: os.Stdout, Say: func(string, ...any) {},
		Meter: func(string, int64, int64) (func(int), func()) { return func(int) {}, func() {} },
		Expander: func() *spec.Expander {
			e := &spec.Expander{Functions: functions, Job: "JOB", Now: time.Now()}
			if server != nil {
				e.Find = server.Definition
			}
			return e
		},
		Files: func(ctx context.Context) (*dfs.Client, error) {
			backend, err := remote.Dial(ctx, server, blocks.Config{})
			if err != nil {
				return nil, err
			}
			return dfs.New(backend, filepath.Join(dir, "uploads")), nil
		},
	}
}

// Submit checks a spec, reserves its local outputs, sends its local files and starts its job.
func (c *Courier) Submit(ctx context.Context, given api.Spec) (job api.Job, err error) {
	given.Transfer, ctx = nil, files.WithMemo(ctx, files.MemoOf(ctx))
	view, kinds := local.View(), []files.Kind{files.Local}
	if c.Reach != nil {
		view, kinds = c.Reach.View(), append(kinds, files.DFS, files.S3)
	}
	e := c.Expander()
	described, err := e.Described(ctx, given)
	if err != nil {
		return job, err
	}
	if given, err = spec.NameInputs(ctx, c.functions, given, view, kinds...); err != nil {
		return job, err
	}
	if given, err = spec.Relocate(described, given, func(p spec.Mention) (string, error) { return resolve(p, given.Steps) }); err != nil {
		return job, err
	}
	if given.Folder = ""; len(given.NamedInput)+len(given.Steps) > 0 {
		here, _ := os.Getwd() // without one, no relative path has been resolved
		given.Folder = spelled(here)
	}
	// A server expands the spec itself. Here that shows which files go there, and which come back.
	expanded, err := e.Expand(ctx, given)
	if err == nil && e.Calls(given) {
		expanded, err = spec.NameInputs(ctx, c.functions, expanded, view, kinds...)
	}
	if err != nil {
		return job, err
	}
	checked, err := e.Check(expanded)
	if err != nil {
		return job, err
	}
	t := c.newTrip(checked.Steps())
	if given.Transfer, err = t.prepare(ctx, expanded); err != nil {
		t.undo(ctx)
		return job, err
	}
	if c.server != nil {
		given, _ = spec.Relocate(described, given, func(p spec.Mention) (string, error) { return spelled(p.Location), nil })
		job, err = c.server.Submit(ctx, given, c.name()+"/"+uuid.NewString())
	} else {
		key, _, _ := spec.ResultOf(t.Key, files.Stdout)
		job, err = c.Start(ctx, checked.PrintingTo(key, c.printFolder(key)), uuid.NewString())
	}
	if api.KindOf(err) != "" { // after any other error the job may have begun
		t.undo(ctx)
	}
	return job, err
}

func (c *Courier) newTrip(steps []spec.Step) *trip {
	return &trip{Courier: c, steps: steps, Transfer: api.Transfer{Key: blob.NewKey(c.keyPrefix()), Inputs: map[string]api.Sent{}}, loaded: map[string]bool{}}
}

// keyPrefix keeps a scoped token's files in the folders that are its own. It is "" for any other.
func (c *Courier) keyPrefix() string {
	if c.server == nil || c.server.TokenName() == "" {
		return ""
	}
	return access.TransferPrefix(c.server.TokenName())
}

// resolve makes a location absolute.
func resolve(p spec.Mention, steps []api.Step) (string, error) {
	_, missing := os.Lstat(p.Location)
	switch {
	case p.Role == spec.Output && p.Location == files.Stdout:
		return p.Location, nil
	case missing != nil && p.Role == spec.Input && len(steps) > 0 && !strings.ContainsAny(p.Location, "/*?[{"):
		return "", api.Errorf(api.Invalid, p.Field, "%q is neither a step nor a file%s", p.Location, suggest.Nearest(p.Location, spec.StepNames(steps)))
	case missing != nil && p.Role == spec.Shipped && slices.Contains(spec.StepNames(steps), p.Location):
		return "", api.Errorf(api.Invalid, p.Field, "%q is neither an earlier step nor a file", p.Location)
	}
	l, err := files.Parse(p.Location)
	if format, _ := files.NamedFormat(l.Path); format != mr.Plain && p.Role == spec.Output && strings.HasSuffix(p.Location, "/") {
		return l.String() + "/", err // a folder all the same
	}
	return l.String(), err
}

// name tells a server this folder's jobs from those of other users, whose paths
// may be the same. Where it cannot be kept, every job has its own.
func (c *Courier) name() string {
	file := filepath.Join(c.dir, "client")
	saved, _ := os.ReadFile(file)
	id, err := uuid.ParseBytes(saved)
	if err != nil {
		id = uuid.New()
		_ = errors.Join(os.MkdirAll(c.dir, 0o700), os.WriteFile(file, []byte(id.String()), 0o600))
	}
	host, _ := os.Hostname() // machines may be copies of one image
	return uuid.NewSHA1(id, []byte(host)).String()
}

// Sender returns the [api.Transfer.Sender] of the jobs that this folder submits.
func (c *Courier) Sender() string { return spec.Sender(c.name()) }

// Close gives up the outputs that are still reserved. They can be delivered later.
func (c *Courier) Close(ctx context.Context) {
	for ticket := range c.held.Range {
		c.release(ctx, ticket.(string))
	}
}
