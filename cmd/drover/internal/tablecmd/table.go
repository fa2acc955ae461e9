// Package tablecmd is "drover table".
package tablecmd

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/api"
	"example.com/drover/functions/mr"
)

const about = `Keep keyed tables: rows sorted by key, with any columns, and versions of each cell.

drover sql reads a table as 'table://NAME', and loads one with -o table://NAME --key COLUMN.
Other jobs read it as lines of JSON.`

type commands struct {
	*app.App
	json bool
}

// Command returns the command. Run runs a job as "drover run" does.
func Command(a *app.App, run func(ctx context.Context, spec api.Spec, json bool) error) *cobra.Command {
	c := &commands{App: a}
	cmd := &cobra.Command{Use: "table", Short: "Put, get, scan and delete the rows of keyed tables", Long: about}
	cmd.PersistentFlags().BoolVar(&c.json, "json", false, "print JSON")
	cmd.AddCommand(c.create(), c.list(), c.put(), c.get(), c.scan(), c.remove(),
		c.simple("drop", "Move a table to the trash", api.Tables.DropTable),
		c.restore(),
		c.simple("flush", "Put every write so far in the table's files", api.Tables.FlushTable),
		&cobra.Command{
			Use: "compact NAME", Short: "Merge a table's files, and free what is deleted or has expired", Args: cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				return run(cmd.Context(), api.Compaction(args[0]), c.json)
			},
		})
	for _, sub := range cmd.Commands() { // a table may be named as jobs name it
		sub.PreRun = func(_ *cobra.Command, args []string) {
			if len(args) > 0 {
				args[0] = strings.TrimPrefix(args[0], mr.TableScheme)
			}
		}
	}
	return cmd
}

// change calls a function that may write.
func (c *commands) change(ctx context.Context, do func(api.Tables) error) error {
	tables, release, err := c.Tables(ctx)
	if err != nil {
		return err
	}
	defer release()
	return do(tables)
}

// reader returns the tables for reading, which may go on while a server starts.
func (c *commands) reader(ctx context.Context) (api.Tables, error) {
	tables, release, err := c.Tables(ctx)
	if err == nil {
		release()
	}
	return tables, err
}

func (c *commands) simple(name, short string, do func(api.Tables, context.Context, string) error) *cobra.Command {
	return &cobra.Command{Use: name + " NAME", Short: short, Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		return c.change(cmd.Context(), func(t api.Tables) error { return do(t, cmd.Context(), args[0]) })
	}}
}

func (c *commands) restore() *cobra.Command {
	var as string
	cmd := c.simple("restore", "Bring a table back from the trash", func(t api.Tables, ctx context.Context, name string) error {
		return t.RestoreTable(ctx, name, strings.TrimPrefix(as, mr.TableScheme))
	})
	cmd.Flags().StringVar(&as, "as", "", "the `NAME` that it gets (default: its own)")
	return cmd
}

func (c *commands) create() *cobra.Command {
	cmd := &cobra.Command{Use: "create NAME", Short: "Make an empty table", Args: cobra.ExactArgs(1)}
	var o api.TableOptions
	cmd.Flags().IntVar(&o.Versions, "versions", 1, "how many versions a cell keeps")
	cmd.Flags().StringVar(&o.TTL, "ttl", "", "how long after its time a version is kept, such as 720h (default: for ever)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if o.Versions < 1 {
			return app.Usage("--versions must be at least 1")
		}
		return c.change(cmd.Context(), func(t api.Tables) error {
			table, err := t.CreateTable(cmd.Context(), args[0], o)
			if err == nil && c.json {
				return c.JSON(table)
			}
			return err
		})
	}
	return cmd
}

func (c *commands) list() *cobra.Command {
	return &cobra.Command{Use: "ls", Short: "List the tables, as they were last flushed", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		tables, err := c.reader(cmd.Context())
		if err != nil {
			return err
		}
		list, err := tables.Tables(cmd.Context())
		if err != nil {
			return err
		} else if c.json {
			return c.JSON(list)
		}
		out := tabwriter.NewWriter(c.Stdout, 0, 0, 2, ' ', 0)
		_, _ = fmt.Fprintln(out, "NAME\tSIZE\tROWS\tRUNS\tVERSIONS\tTTL")
		for _, t := range list {
			rows := humanize.Comma(t.Rows)
			if t.Runs > 1 {
				rows = "up to " + rows
			}
			_, _ = fmt.Fprintf(out, "%s\t%s\t%s\t%d\t%d\t%s\n", t.Name, humanize.IBytes(uint64(t.Bytes)), rows, t.Runs, t.Versions, t.TTL)
		}
		return out.Flush()
	}}
}
