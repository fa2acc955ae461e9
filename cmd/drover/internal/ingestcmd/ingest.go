// Package ingestcmd is "drover ingest".
package ingestcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/ingest"
	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/client"
	"example.com/drover/infra/feed"
)

const about = `Roll standard input, a JetStream stream or a Kafka topic into gzip files in dfs://.

The position in a stream or topic is committed with each file, so a restart or a
second copy neither loses nor repeats a record. A signal commits what has been read.

A URL may have USER:PASSWORD@, or TOKEN@ for NATS, and several hosts with commas.
` + passwordVariable + ` keeps the password or token off the command line.`

const passwordVariable = "DROVER_INGEST_PASSWORD"

type command struct {
	app *app.App
	ingest.Options
	broker   feed.Options
	rollSize string
	json     bool
}

// Command returns "drover ingest".
func Command(a *app.App) *cobra.Command {
	c := &command{app: a}
	cmd := &cobra.Command{
		Use:   "ingest -|nats://HOST/STREAM|kafka://HOST/TOPIC dfs:///FOLDER",
		Short: "Roll a stream of records into files", Long: about, Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			c.NoHeader = !c.Header && cmd.Flags().Changed("header")
			return c.run(cmd.Context(), args[0], args[1])
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.DurationVar(&c.Roll, "roll", time.Minute, "end a file when its first record is this old")
	f.StringVar(&c.rollSize, "roll-size", "128MiB", "or when it has this `size`, before compression")
	f.BoolVar(&c.Header, "header", false, "repeat standard input's first line in each file (default: if it has names above numbers)")
	f.StringVar(&c.Columns, "columns", "", "begin each file with this `header`, such as id,name")
	f.BoolVar(&c.Envelope, "envelope", false, "write JSON Lines: any value, with its offset, time, subject or key, and headers")
	f.BoolVar(&c.SetAside, "set-aside", false, "keep messages that cannot be lines in FOLDER/.aside, rather than stop")
	f.StringVar(&c.Ext, "ext", "", "the files' `extension`, before .gz (default: csv with a header, jsonl with --envelope, else txt)")
	f.BoolVar(&c.broker.UntilEnd, "until-end", false, "stop after what the stream or topic holds now")
	f.BoolVar(&c.broker.TLS, "tls", false, "reach the broker over TLS")
	f.StringVar(&c.broker.CA, "ca", "", "a `file` of certificates to trust for the broker")
	f.StringVar(&c.broker.Cert, "cert", "", "this client's certificate `file`")
	f.StringVar(&c.broker.Key, "key", "", "this client's key `file`")
	f.StringVar(&c.broker.Creds, "creds", "", "a NATS credentials `file`")
	f.StringVar(&c.broker.SASL, "sasl", "", "Kafka's `mechanism`: plain (the default), scram-sha-256 or scram-sha-512")
	f.BoolVar(&c.json, "json", false, "print the summary as JSON")
	cmd.MarkFlagsMutuallyExclusive("header", "columns", "envelope")
	return cmd
}

// check completes the options. Its errors quote no argument, which may be a URL with a password.
func (c *command) check(from, to string) error {
	folder, err := files.Parse(to)
	if err != nil || folder.Kind != files.DFS {
		return errors.New("the last argument must be a folder in the block store: dfs:///FOLDER")
	}
	var size api.Size
	if err := size.UnmarshalText([]byte(c.rollSize)); err != nil || size <= 0 || size > ingest.MaxRollSize {
		return fmt.Errorf("--roll-size must be a size such as 64MiB, of at most %s", api.Size(ingest.MaxRollSize))
	}
	usual := "txt"
	if c.Envelope {
		usual = "jsonl"
	} else if c.CSV() {
		usual = "csv"
	}
	c.Folder, c.RollSize, c.Ext = folder.Path, int64(size), cmp.Or(strings.TrimSuffix(strings.TrimPrefix(c.Ext, "."), ".gz"), usual)
	switch {
	case c.Roll <= 0:
		return errors.New("--roll must be a time such as 30s")
	case !regexp.MustCompile(`^\w[\w.-]{0,31}$`).MatchString(c.Ext):
		return errors.New("--ext must be an extension such as csv or jsonl")
	case strings.ContainsAny(c.Columns, "\r\n"):
		return errors.New("--columns must be one line")
	case c.Header && from != "-":
		return errors.New("--header is for standard input; give the names with --columns")
	}
	return nil
}

func (c *command) source(from string) (ingest.Source, error) {
	if from == "-" {
		return ingest.NewText(os.Stdin, &c.Options), nil
	}
	c.broker.Password = os.Getenv(passwordVariable)
	return feed.New(from, c.broker)
}

func (c *command) run(ctx context.Context, from, to string) error {
	if err := c.check(from, to); err != nil {
		return app.Usage("%v", err)
	}
	source, err := c.source(from)
	if err != nil {
		return app.Usage("%v", err)
	}
	store, err := c.app.Files(ctx)
	if err != nil {
		return err
	}
	signal.Ignore(syscall.SIGPIPE) // Ctrl-C may end the reader of standard error before the last commit
	c.Say, c.Committed = c.app.Say, func() { c.app.Tidy(ctx) }
	c.Final = func(err error) bool {
		answer, ok := errors.AsType[*client.StatusError](err)
		return ok && (answer.Status == http.StatusUnauthorized || answer.Status == http.StatusForbidden)
	}
	sum, err := ingest.Run(ctx, store, source, c.Options)
	if err == nil || sum != (ingest.Summary{}) {
		err = cmp.Or(err, c.summarize(sum))
	}
	// SIGTERM is how an ingest with no end is meant to stop.
	if cause := context.Cause(ctx); err == nil && cause != nil && (errors.Is(cause, app.ErrInterrupted) || c.hasEnd(from)) {
		return cause
	}
	return err
}

// hasEnd reports whether the source is finite, so that success must mean all of it.
func (c *command) hasEnd(from string) bool {
	info, err := os.Stdin.Stat()
	return c.broker.UntilEnd || from == "-" && err == nil && info.Mode().IsRegular()
}

func (c *command) summarize(sum ingest.Summary) error {
	if c.json {
		return c.app.JSON(sum)
	}
	text := fmt.Sprintf("Ingested %s into %s, %s", english.Plural(int(sum.Records), "record", ""), english.Plural(int(sum.Files), "file", ""), humanize.IBytes(uint64(sum.Bytes)))
	if sum.SetAside > 0 {
		text += "; " + humanize.Comma(sum.SetAside) + " set aside"
	}
	if sum.Dropped > 0 {
		text += "; the source had dropped " + humanize.Comma(sum.Dropped)
	}
	c.Say("%s.", text)
	return nil
}
