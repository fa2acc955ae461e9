package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql"
)

const aboutSQL = `Answer a SQL query over Parquet, CSV, JSON, Avro and workbooks.

Without -o the result is printed: aligned on a terminal, and otherwise as CSV.
Without a query, a terminal gets a prompt, and a pipe gives the query.
Any INPUT is the table named input.`

// terminalRows is how many rows a terminal is shown, unless --max-rows says otherwise.
const terminalRows = "1000"

func sqlCommand(a *app.App) *cobra.Command {
	var flags jobFlags
	cmd := &cobra.Command{
		Use: "sql [QUERY | -f FILE] [INPUT...] [-o OUTPUT]", Short: sql.Function.Summary, Long: aboutSQL,
		Example: `  drover sql "SELECT city, count(*) FROM 'trips/*.parquet' GROUP BY ALL"
  drover sql --tables warehouse -f report.sql --param year=2026 -o report.xlsx
  drover sql "FROM 'events.jsonl'" --format parquet --partition-by day -o dfs:///events`,
	}
	file := cmd.Flags().StringP("file", "f", "", "a file that holds the query, or - for standard input")
	fn := *sql.Function
	fn.Options = slices.DeleteFunc(slices.Clone(fn.Options), func(o mr.Option) bool { return o.Name == "query" })
	flags.declare(cmd.Flags(), &fn)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.Quiet = true
		q := querier{a, flags.spec, flags.json}
		q.spec.Function, q.spec.Input, q.spec.Output = fn.Name, args, cmp.Or(q.spec.Output, app.Stdout)
		prints := q.spec.Output == app.Stdout
		if options := q.spec.Options; prints && app.IsTerminal(a.Stdout) && options["format"] == nil {
			if options["format"] = sql.Aligned; options["max-rows"] == nil {
				options["max-rows"] = terminalRows
			}
		}
		switch {
		case prints && flags.json:
			return usage(cmd, errors.New("--json prints the job's status, and needs -o; --format jsonl prints rows as JSON"))
		case *file == "" && len(args) > 0:
			q.spec.Input = args[1:]
			return q.run(cmd.Context(), args[0])
		case *file == "" && app.IsTerminal(os.Stdin) && !prints:
			return usage(cmd, errors.New("-o needs a query"))
		case *file == "" && app.IsTerminal(os.Stdin):
			return q.prompt(cmd.Context())
		}
		query, err := readAll(cmp.Or(*file, "-"))
		if err != nil {
			return err
		} else if len(query) > spec.MaxBytes {
			return app.Usage("the query is too long; put long lists of values in a file, and join it")
		}
		return q.run(cmd.Context(), string(query))
	}
	return cmd
}

// shieldComments keeps a query that begins with a comment from being read as a flag.
func shieldComments(args []string) []string {
	args = slices.Clone(args)
	for i := slices.Index(args, "sql") + 1; i > 0 && i < len(args); i++ {
		name, _, _ := strings.Cut(args[i], "=")
		if strings.HasPrefix(name, "--") && strings.ContainsFunc(name, unicode.IsSpace) && !slices.Contains(args[:i], "run") {
			args[i] = " " + args[i]
		}
	}
	return args
}

// A querier runs queries with the flags of one command.
type querier struct {
	*app.App
	spec api.Spec
	json bool
}

func (q querier) run(ctx context.Context, query string) error {
	s := q.spec
	s.Options = maps.Clone(s.Options)
	s.Options["query"] = query
	display := newDisplay(q.App, q.json)
	job, err := q.Run(ctx, s, display.update)
	abandoned := job.State == api.Cancelled && s.Output == app.Stdout
	if err = display.end(job, err); abandoned {
		err = errors.New("the query was cancelled")
	}
	if job.Mistake || abandoned { // nobody will resume it
		ctx = context.WithoutCancel(ctx)
		failure := q.Close(ctx)
		if failure == nil {
			_, failure = q.Remove(ctx, []string{job.ID})
		}
		if failure != nil {
			q.Say("drover: cannot remove job %s: %v", job.ID, failure)
		}
	}
	return err
}
