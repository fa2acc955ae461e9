package hadoopcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/api"
	"example.com/drover/functions/hadoop"
	"example.com/drover/infra/taskfs"
)

// The exit codes of "hadoop jar".
const (
	jobFailed    = 1
	outputExists = 4
)

func (h *session) jar(ctx context.Context, args []string) int {
	if len(args) == 2 && (args[1] == "-help" || args[1] == "-info") {
		_, _ = fmt.Fprint(h.out, jarHelp)
		return 0
	}
	var j *streamJob
	site, err := siteFS(h.confDir)
	if err == nil {
		j, err = parseJar(site, args)
	}
	if err == nil {
		err = h.checkPaths(ctx, j)
	}
	var job api.Job
	watcher := &jobLog{session: h}
	if err == nil {
		job, err = h.run(ctx, j.Spec, watcher.update)
	}
	if job.ID != "" {
		watcher.end(job)
	}
	if job.State == api.Succeeded && err == nil {
		h.log("INFO", "Output directory: %s", hadoop.URI(j.Output))
		return 0
	}
	message := cmp.Or(job.Error, "the job was "+string(job.State))
	if err != nil && job.Error == "" {
		message = err.Error()
	}
	h.log("ERROR", "%s", app.Printable(message))
	_, _ = fmt.Fprintln(h.errs, "Streaming Command Failed!")
	if api.KindOf(err) == api.Conflict {
		return outputExists
	}
	return jobFailed
}

// checkPaths applies Hadoop's rules: even an empty output folder is refused, and
// an input may be an empty folder but not a glob that matches nothing.
func (h *session) checkPaths(ctx context.Context, j *streamJob) error {
	if taskfs.InTask() != nil {
		return errors.New("a task cannot start a job")
	}
	client, err := h.dfs(ctx)
	if err != nil {
		return err
	}
	view := client.View()
	if j.output.Kind != files.S3 { // which has no empty folders
		if _, kind, err := view.Stat(ctx, j.output.Location); err != nil {
			return err
		} else if kind != files.Missing {
			return api.Errorf(api.Conflict, "", "Output directory %s already exists", hadoop.URI(j.Output))
		}
	}
	j.AllowEmpty = true
	for _, input := range j.Input {
		if at, _ := files.Parse(input); at.Kind != files.DFS {
			j.AllowEmpty = false // leaving the coordinator to refuse a mistyped glob
		} else if matches, err := view.Glob(ctx, at, false); err != nil || len(matches) == 0 {
			return cmp.Or(err, fmt.Errorf("no such input: %s", hadoop.URI(input)))
		}
	}
	return nil
}

// log prints a line in the shape that Hadoop's tools parse.
func (h *session) log(level, format string, args ...any) {
	_, _ = fmt.Fprintf(h.errs, "%s %s mapreduce.Job: %s\n", time.Now().Format("2006-01-02 15:04:05,000"), level, fmt.Sprintf(format, args...))
}

// A jobLog tells of a job as Hadoop's client would.
type jobLog struct {
	*session
	id, progress, waiting string
}

func (l *jobLog) update(job api.Job) {
	if l.id == "" {
		l.id = hadoop.JobID(job.ID)
		l.log("INFO", "Running job: %s", l.id)
		l.log("INFO", "For the tasks' logs, run: drover job logs %s", job.ID)
	}
	percent := map[string]int{}
	for _, stage := range job.Stages {
		percent[stage.Name] = 100
		if stage.Total > 0 {
			percent[stage.Name] = 100 * stage.Done / stage.Total
		}
	}
	if progress := fmt.Sprintf(" map %d%% reduce %d%%", percent["map"], percent["reduce"]); progress != l.progress {
		l.progress = progress
		l.log("INFO", "%s", progress)
	}
	if job.Waiting != l.waiting && job.Waiting != "" && job.Tasks.Done < job.Tasks.Total { // not between stages
		l.log("INFO", "Waiting %s", job.Waiting)
	}
	l.waiting = job.Waiting
}

func (l *jobLog) end(job api.Job) {
	l.update(job)
	switch job.State {
	case api.Succeeded:
		l.log("INFO", "Job %s completed successfully", l.id)
	case api.Failed:
		l.log("INFO", "Job %s failed with state FAILED", l.id)
	case api.Cancelled:
		l.log("INFO", "Job %s failed with state KILLED", l.id)
	}
	l.log("INFO", "Counters: %d%s", len(job.Counters), formatCounters(job.Counters))
}

func formatCounters(counters map[string]int64) string {
	groups := map[string]string{}
	for _, full := range slices.Sorted(maps.Keys(counters)) {
		group, name, reported := strings.Cut(full, hadoop.CounterSeparator)
		if !reported {
			group, name = "Drover", full
		}
		groups[group] += fmt.Sprintf("\n\t\t%s=%d", name, counters[full])
	}
	var text strings.Builder
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		text.WriteString("\n\t" + group + groups[group])
	}
	return text.String()
}
