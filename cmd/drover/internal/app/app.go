// Package app is what the commands share: settings, the way to jobs and files
// with or without a server, and exit codes.
package app

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/spf13/pflag"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/object"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/client"
	"example.com/drover/coordinator/files/remote"
	"example.com/drover/coordinator/transfer"
	"example.com/drover/infra/engine"
	"example.com/drover/infra/gofunc"
	"example.com/drover/infra/settings"
)

// An App opens nothing until it is asked, which must be after flags are parsed.
type App struct {
	Stdout, Stderr io.Writer
	// Quiet leaves out the progress of what is soon done.
	Quiet bool
	// Flags has a flag for each setting.
	Flags *pflag.FlagSet

	// Settings returns the settings.
	Settings func() (*settings.Settings, error)
	// Client returns the server's client, or nil without DROVER_URL.
	Client func() (*client.Client, error)
	// Node returns the data folder's stores and namespace, and the way to S3.
	Node func() (*engine.Node, error)

	embedded *engine.Embedded
	courier  *transfer.Courier
	programs map[string]*gofunc.Program // by folder
}

// New returns the app of this process.
func New() *App {
	a := &App{Stdout: os.Stdout, Stderr: os.Stderr, Flags: settings.Flags(), programs: map[string]*gofunc.Program{}}
	a.Settings = sync.OnceValues(func() (*settings.Settings, error) {
		s, err := settings.Load(a.Flags)
		if err != nil {
			return nil, Usage("%v", err)
		}
		return s, nil
	})
	a.Client, a.Node = sync.OnceValues(a.dial), sync.OnceValues(a.openNode)
	return a
}

func (a *App) dial() (*client.Client, error) {
	s, err := a.Settings()
	if err != nil || s.URL == "" {
		return nil, err
	}
	token := s.Token
	if token == "" {
		if token, err = engine.SavedToken(s); err != nil {
			return nil, err
		}
	}
	c, err := client.New(client.Config{URL: s.URL, Token: token, CAFile: s.TLSCA, Waiting: func(err error) {
		a.Say("waiting for the server: %v", err)
	}})
	if err != nil {
		return nil, Usage("%v", err)
	}
	return c, nil
}

func (a *App) openNode() (*engine.Node, error) {
	s, err := a.Settings()
	if err != nil {
		return nil, err
	}
	// The job's status says what went wrong; the engine's log would say it twice.
	log := slog.New(slog.DiscardHandler)
	if s.LogLevel <= slog.LevelDebug {
		log = s.Logger()
	}
	return engine.Local(s, log)
}

// Jobs returns the server's job service or, without one, the data folder's.
func (a *App) Jobs() (api.Service, error) {
	if c, err := a.Client(); err != nil {
		return nil, err
	} else if c != nil {
		return c, nil
	}
	if a.embedded == nil {
		n, err := a.Node()
		if err != nil {
			return nil, err
		}
		a.embedded = n.Embedded()
	}
	return a.embedded, nil
}

// Files returns a client of the server's dfs:// or, without one, the data folder's.
func (a *App) Files(ctx context.Context) (*dfs.Client, error) {
	c, err := a.Client()
	if err != nil {
		return nil, err
	}
	s, _ := a.Settings()
	var backend dfs.Backend
	if c != nil {
		if backend, err = remote.Dial(ctx, c, blocks.Config{Host: s.Host, BlockSize: int64(s.BlockSize), Replicas: s.Replicas}); err != nil {
			return nil, err
		}
	} else {
		n, err := a.Node()
		if err != nil {
			return nil, err
		}
		backend = n.Access.Namespace
	}
	return dfs.New(backend, s.Path("uploads")), nil
}

// Buckets returns the means to open users' buckets, with this process's credentials.
func (a *App) Buckets() (func(context.Context, string) (object.Bucket, error), error) {
	s, err := a.Settings()
	if err != nil {
		return nil, err
	}
	return engine.Buckets(s), nil
}

// BearOutages returns a context under which a command waits out a short outage of storage, and says so.
func (a *App) BearOutages(ctx context.Context) context.Context {
	patience := object.Brief
	patience.Notify = a.outageNotice()
	return object.WithPatience(ctx, patience)
}

// outageNotice returns a function that says once of each outage that it is waited for.
func (a *App) outageNotice() func(error) {
	said := false
	return func(err error) {
		if err != nil && !said {
			a.Say("waiting for storage: %v", err)
		}
		said = err != nil
	}
}

// Close stops what runs in this process. More may be started afterwards.
func (a *App) Close(ctx context.Context) error {
	if a.courier != nil {
		a.courier.Close(ctx)
	}
	if a.embedded == nil {
		return nil
	}
	return a.embedded.Close(ctx)
}

// Say writes a line to standard error.
func (a *App) Say(format string, args ...any) { _, _ = fmt.Fprintf(a.Stderr, format+"\n", args...) }

// Printable escapes the control characters in users' text, which a terminal would obey.
func Printable(text string) string {
	if !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	quoted := strconv.Quote(text)
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}

// JSON writes a value to standard output.
func (a *App) JSON(v any) error {
	encoder := json.NewEncoder(a.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}
