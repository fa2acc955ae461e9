package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/api"
)

type functionCommands struct {
	*app.App
	json bool
	to   int
}

func functionCommand(a *app.App) *cobra.Command {
	f := &functionCommands{App: a}
	cmd := &cobra.Command{Use: "function", Short: "List functions, and look after the deployed ones"}
	cmd.PersistentFlags().BoolVar(&f.json, "json", false, "print JSON")
	pause := func(paused bool) operation {
		return func(d api.Deployer, ctx context.Context, name string) (api.Function, error) {
			return d.Pause(ctx, name, paused)
		}
	}
	rollback := f.command("rollback", "Go back to the version before the current one, and print its number",
		func(d api.Deployer, ctx context.Context, name string) (api.Function, error) {
			return d.Rollback(ctx, name, f.to)
		},
		func(fn api.Function) error { _, err := fmt.Fprintln(a.Stdout, fn.Version); return err })
	rollback.Flags().IntVar(&f.to, "to", 0, "go to this `version`, which may be a later one")
	cmd.AddCommand(
		&cobra.Command{Use: "ls", Short: "List the built-in and the deployed functions", Args: cobra.NoArgs, RunE: f.list},
		f.command("show", "Show a function's parameters, next tick, backlog and last runs", api.Deployer.Function, f.show),
		f.command("pause", "Stop a function's trigger; new files wait, and ticks are dropped", pause(true), f.say("paused %s")),
		f.command("resume", "Let a function's trigger go on", pause(false), f.say("resumed %s")),
		rollback,
		f.command("rm", "Remove a function and all its versions; its jobs go on", api.Deployer.Undeploy, f.say("removed %s")),
	)
	return cmd
}

type operation = func(d api.Deployer, ctx context.Context, name string) (api.Function, error)

func (f *functionCommands) command(name, short string, do operation, show func(api.Function) error) *cobra.Command {
	return &cobra.Command{Use: name + " NAME", Short: short, Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		d, err := f.Deployer()
		if err != nil {
			return err
		}
		fn, err := do(d, cmd.Context(), args[0])
		if err != nil {
			return err
		} else if f.json {
			return f.JSON(fn)
		}
		return show(fn)
	}}
}

func (f *functionCommands) say(format string) func(api.Function) error {
	return func(fn api.Function) error {
		f.Say(format, fn.Name)
		return nil
	}
}

func (f *functionCommands) list(cmd *cobra.Command, _ []string) error {
	d, err := f.Deployer()
	if err != nil {
		return err
	}
	all, err := d.Functions(cmd.Context())
	if err != nil {
		return err
	} else if f.json {
		return f.JSON(all)
	}
	rows := []string{"NAME\tVERSION\tTRIGGER\tSUMMARY"}
	for _, fn := range all {
		version := "built in"
		if fn.Version > 0 {
			version = fmt.Sprint(fn.Version)
		}
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s", fn.Name, version, cmp.Or(app.Printable(triggerOf(fn)), "-"), app.Printable(fn.Summary)))
	}
	return table(f.Stdout, rows)
}

func triggerOf(fn api.Function) string {
	var parts []string
	if t := fn.Trigger; t != nil && t.Upload != "" {
		parts = append(parts, "upload "+t.Upload)
	}
	if t := fn.Trigger; t != nil && t.Schedule != "" {
		parts = append(parts, fmt.Sprintf("schedule %s (%s)", t.Schedule, cmp.Or(t.Zone, "UTC")))
	}
	if fn.Paused {
		parts = append(parts, "paused")
	}
	return strings.Join(parts, ", ")
}

func (f *functionCommands) show(fn api.Function) error {
	var rows []string
	row := func(name, value string) {
		if value != "" {
			rows = append(rows, name+"\t"+app.Printable(value))
		}
	}
	row("function", fn.Name)
	row("summary", fn.Summary)
	if fn.Version > 0 {
		row("version", fmt.Sprintf("%d, deployed %s by %s; kept: %s", fn.Version, fn.Deployed.Local().Format(time.DateTime), fn.Owner, strings.Trim(fmt.Sprint(fn.Versions), "[]")))
	}
	for _, o := range fn.Options {
		text := string(o.Type)
		if o.Required {
			text += ", required"
		} else if o.Default != "" {
			text += fmt.Sprintf(", default %q", o.Default)
		}
		row("--"+o.Name, strings.TrimSuffix(text+": "+strings.ReplaceAll(o.Help, "`", ""), ": "))
	}
	row("trigger", triggerOf(fn))
	if !fn.NextTick.IsZero() {
		row("next tick", fn.NextTick.Format(time.DateTime+" -07:00"))
	}
	if fn.Backlog != nil {
		row("backlog", english.Plural(int(*fn.Backlog), "file", ""))
	}
	row("problem", fn.Problem)
	if fn.Definition != nil && fn.Definition.Notify != nil {
		row("notify", fn.Definition.Notify.URL)
	}
	for _, note := range fn.Notes {
		row("note", note)
	}
	if err := table(f.Stdout, rows); err != nil || len(fn.Runs) == 0 {
		return err
	}
	rows = []string{"\nRUN\tVERSION\tSTARTED BY\tFILES\tSTATE\tSUBMITTED\tERROR"}
	for _, run := range fn.Runs {
		files := "-"
		if run.Files > 0 {
			files = fmt.Sprint(run.Files)
		}
		problem, _, _ := strings.Cut(run.Error, "\n")
		rows = append(rows, fmt.Sprintf("%s\t%d\t%s\t%s\t%s\t%s\t%s", run.Job, run.Version, cmp.Or(run.Trigger, "a call"), files, run.State,
			run.Submitted.Local().Format(time.DateTime), app.Printable(problem)))
	}
	return table(f.Stdout, rows)
}
