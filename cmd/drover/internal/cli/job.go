package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/api"
)

// jobCommands holds what the subcommands of "drover job" share.
type jobCommands struct {
	*app.App
	json   bool
	limit  int
	filter api.Filter
}

func jobCommand(a *app.App) *cobra.Command {
	j := &jobCommands{App: a}
	cmd := &cobra.Command{Use: "job", Short: "List, inspect, cancel, resume, rerun and remove jobs", Long: "Without an ID, a command other than rm means the newest job."}
	cmd.PersistentFlags().BoolVar(&j.json, "json", false, "print JSON")
	ls := &cobra.Command{Use: "ls", Short: "List jobs, newest first", Args: cobra.NoArgs, RunE: j.list}
	ls.Flags().IntVar(&j.limit, "limit", 100, "the most jobs to list; 0 lists all")
	ls.Flags().StringVar((*string)(&j.filter.State), "state", "", "only jobs that are queued, running, succeeded, failed or cancelled")
	ls.Flags().StringVar(&j.filter.Name, "name", "", "only jobs whose name holds this `text`, in either case")
	ls.Flags().StringVar(&j.filter.Owner, "owner", "", "only the jobs of this `token`")
	cmd.AddCommand(ls,
		j.command("status", "Show a job's state, stages and counters", j.status),
		j.command("wait", "Wait for a job's end, and exit as run would", j.wait),
		j.command("logs", "Print what a job's attempts logged, and what it rejected", j.logs),
		j.command("cancel", "Stop a job, keeping its finished work", j.cancel),
		j.command("resume", "Continue a failed, cancelled or interrupted job, and wait for it", j.resume),
		j.command("spec", "Print a job's spec as it was submitted, with the values of --env masked", j.spec),
		j.rerunCommand(),
		j.removeCommand(),
	)
	return cmd
}

func (j *jobCommands) command(name, short string, run func(context.Context, api.Service, string) error) *cobra.Command {
	return &cobra.Command{Use: name + " [ID]", Short: short, Args: cobra.MaximumNArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		id, err := j.pick(cmd.Context(), args)
		if err != nil {
			return err
		}
		jobs, _ := j.Jobs() // pick has opened it
		return run(cmd.Context(), jobs, id)
	}}
}

// pick returns the id that is the first argument or, without any, the newest job's.
func (j *jobCommands) pick(ctx context.Context, args []string) (string, error) {
	jobs, err := j.Jobs()
	if err != nil {
		return "", err
	} else if len(args) > 0 {
		return args[0], nil
	}
	newest, err := jobs.Jobs(ctx, api.Page{Limit: 1})
	if err != nil {
		return "", err
	} else if len(newest.Items) == 0 {
		return "", api.Errorf(api.NotFound, "", "there are no jobs")
	}
	return newest.Items[0].ID, nil
}

// all gathers the pages of a list, up to a limit unless that is 0.
func all[T any](limit int, get func(api.Page) (api.List[T], error)) ([]T, error) {
	items := []T{}
	for page := (api.Page{Limit: min(limit, 1000)}); ; {
		list, err := get(page)
		if items = append(items, list.Items...); limit > 0 && len(items) >= limit {
			return items[:limit], err
		}
		if page.After = list.Next; err != nil || list.Next == "" {
			return items, err
		}
	}
}

func (j *jobCommands) list(cmd *cobra.Command, _ []string) error {
	past, err := j.Historian()
	if err != nil {
		return err
	}
	jobs, err := all(j.limit, func(p api.Page) (api.List[api.Job], error) { return past.Find(cmd.Context(), j.filter, p) })
	if err != nil {
		return err
	} else if j.json {
		return j.JSON(jobs)
	}
	rows := []string{"ID\tNAME\tSTATE\tTASKS\tSUBMITTED\tTOOK\tSLOT-SECONDS\tOWNER"}
	for _, job := range jobs {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%d/%d\t%s\t%s\t%.1f\t%s", job.ID, app.Printable(job.Name), job.State,
			job.Tasks.Done, job.Tasks.Total, job.Submitted.Local().Format(time.DateTime), took(job), job.Cost.SlotSeconds, app.Printable(job.Owner)))
	}
	return j.table(rows)
}

func (j *jobCommands) table(rows []string) error { return table(j.Stdout, rows) }

func table(to io.Writer, rows []string) error {
	w := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	if _, err := fmt.Fprintln(w, strings.Join(rows, "\n")); err != nil {
		return err
	}
	return w.Flush()
}

func (j *jobCommands) status(ctx context.Context, jobs api.Service, id string) error {
	job, err := jobs.Job(ctx, id)
	if err != nil {
		return err
	} else if j.json {
		return j.JSON(job)
	}
	var rows []string
	row := func(name, format string, args ...any) {
		if value := fmt.Sprintf(format, args...); value != "" {
			rows = append(rows, app.Printable(name)+"\t"+app.Printable(value))
		}
	}
	t, near := job.Tasks, job.Locality
	row("job", "%s (%s)", job.ID, job.Name)
	row("owner", "%s", job.Owner)
	row("state", "%s, after %s", job.State, took(job))
	if job.Function != "" {
		row("function", "%s, version %d, started by %s", job.Function, job.Version, cmp.Or(job.Trigger, "a call"))
	}
	row("error", "%s", job.Error)
	if job.Partial {
		row("published", "%d of its documents; once the rejects are mended: drover job rerun %s --update", job.Counters["documents"], job.ID)
	}
	for _, stop := range job.Earlier {
		row("earlier", "%s", strings.TrimSuffix(fmt.Sprintf("%s at %s: %s", stop.State, stop.Ended.Local().Format(time.DateTime), stop.Error), ": "))
	}
	for _, note := range job.Notes {
		row("note", "%s", note)
	}
	row("cleared", "%s", job.Cleared)
	row("waiting", "%s", job.Waiting)
	row("output", "%s", strings.Join(job.Outputs, ", "))
	row("tasks", "%d of %d done, %d running, %d cached; %d attempts, %d backups", t.Done, t.Total, t.Running, t.Cached, t.Attempts, t.Speculative)
	row("cost", "%.2f slot-seconds; read %v, shuffled %v, wrote %v",
		job.Cost.SlotSeconds, api.Size(job.Cost.ReadBytes), api.Size(job.Cost.ShuffledBytes), api.Size(job.Cost.WrittenBytes))
	row("progress", "%s", headway(job))
	row("locality", "%d host, %d rack, %d remote", near.Host, near.Rack, near.Remote)
	row("rejects", "%d", job.Rejects)
	for _, s := range job.Stages {
		row("stage "+stageName(s), "%d/%d", s.Done, s.Total)
	}
	for _, name := range slices.Sorted(maps.Keys(job.Counters)) {
		row(name, "%d", job.Counters[name])
	}
	return j.table(rows)
}

func (j *jobCommands) wait(ctx context.Context, _ api.Service, id string) error {
	display := newDisplay(j.App, j.json)
	job, err := j.Watch(ctx, api.Job{ID: id}, display.update)
	if err == nil {
		err = j.Deliver(ctx, job)
	}
	return display.end(job, err)
}

func (j *jobCommands) cancel(ctx context.Context, jobs api.Service, id string) error {
	job, err := jobs.Cancel(ctx, id)
	if err != nil {
		return err
	} else if j.json {
		return j.JSON(job)
	}
	j.Say("job %s %s; to continue it: drover job resume %[1]s", id, job.State)
	return nil
}

func (j *jobCommands) resume(ctx context.Context, jobs api.Service, id string) error {
	job, err := jobs.Resume(ctx, id)
	if err != nil {
		return err
	}
	display := newDisplay(j.App, j.json)
	return display.end(j.Follow(ctx, job, display.update))
}

func (j *jobCommands) logs(ctx context.Context, jobs api.Service, id string) error {
	job, err := jobs.Job(ctx, id)
	if err != nil {
		return err
	}
	logs, err := all(0, func(p api.Page) (api.List[api.Log], error) { return jobs.Logs(ctx, id, p) })
	if err != nil {
		return err
	}
	rejects, err := all(0, func(p api.Page) (api.List[json.RawMessage], error) { return jobs.Rejects(ctx, id, p) })
	if err != nil {
		return err
	} else if j.json {
		return j.JSON(map[string]any{"logs": logs, "rejects": rejects})
	}
	stages := map[int]string{}
	for _, s := range job.Stages {
		stages[s.Number] = stageName(s) + " "
	}
	var text strings.Builder
	for _, log := range logs {
		fmt.Fprintf(&text, "== %stask %d on %s: %s\n", app.Printable(stages[log.Stage]), log.Task, app.Printable(log.Worker), log.Outcome)
		for _, part := range []string{log.Text, log.Error} {
			if part != "" {
				text.WriteString(strings.TrimSuffix(part, "\n") + "\n")
			}
		}
	}
	if len(rejects) > 0 {
		text.WriteString("== rejects\n")
	}
	for _, line := range rejects {
		text.WriteString(string(line) + "\n")
	}
	_, err = fmt.Fprint(j.Stdout, text.String())
	return err
}
