package coordinator

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/task"
)

// logsAtOnce is how many logs are fetched side by side.
const logsAtOnce = 32

// A logSource is an attempt that may have a log, and where that is.
type logSource struct {
	api.Log
	cursor string // of a page that begins here
	stored task.Blob
	live   string // the attempt's id, if its worker is to be asked
	gone   bool   // the worker has just reported it
}

// Logs implements [api.Service]. The attempts that have ended come first, and then those that run.
func (c *Coordinator) Logs(ctx context.Context, id string, page api.Page) (api.List[api.Log], error) {
	return c.FindLogs(ctx, id, "", page)
}

// FindLogs implements [api.LogFinder].
func (c *Coordinator) FindLogs(ctx context.Context, id string, group api.LogGroup, page api.Page) (api.List[api.Log], error) {
	for {
		list, err := c.logPage(ctx, id, group, page)
		if err != nil || len(list.Items) > 0 || list.Next == "" {
			return list, err
		}
		page.After = list.Next
	}
}

// logPage leaves out the attempts that turn out to have said nothing. It looks
// again if an attempt ends meanwhile.
func (c *Coordinator) logPage(ctx context.Context, id string, group api.LogGroup, page api.Page) (api.List[api.Log], error) {
	list, sources := api.List[api.Log]{Items: []api.Log{}}, []logSource{}
	for range 3 {
		var err error
		sources, err = inspect(ctx, c, id, func(t *term, j *job.Job) ([]logSource, error) { return t.logSources(j, group, page) })
		if err != nil {
			return list, err
		}
		list.Next = ""
		if n := limit(page, 100, 1000); len(sources) > n {
			list.Next, sources = sources[n].cursor, sources[:n]
		}
		var fetching errgroup.Group
		fetching.SetLimit(logsAtOnce)
		for i := range sources {
			fetching.Go(func() error { c.fetchLog(ctx, &sources[i]); return nil })
		}
		_ = fetching.Wait()
		if !slices.ContainsFunc(sources, func(s logSource) bool { return s.gone }) || c.Settle(ctx) != nil {
			break
		}
	}
	for _, s := range sources {
		if s.Text != "" || s.Error != "" {
			list.Items = append(list.Items, s.Log)
		}
	}
	return list, nil
}

// logSources returns a page of sources, and one more if there is another page. A
// cursor is an offset in the history and, after a dot, the id of a running attempt.
func (t *term) logSources(j *job.Job, group api.LogGroup, page api.Page) (sources []logSource, err error) {
	var firstRunning string
	page.After, firstRunning, _ = strings.Cut(page.After, ".")
	from, err := offset(page)
	wanted := limit(page, 100, 1000) + 1
	for i := from; i < len(j.History) && len(sources) < wanted; i++ {
		if a := &j.History[i]; a.Note != nil && group.Has(string(a.Outcome.Value())) {
			s := logSource{Log: api.Log{Attempt: a.API()}, stored: a.Note.Log, cursor: strconv.Itoa(i)}
			if firstRunning != "" {
				s.cursor += "." + firstRunning
			}
			if t.sched.Alive(s.Worker) {
				s.live = a.Note.Unreported
			}
			sources = append(sources, s)
		}
	}
	running := t.sched.Running(j)
	slices.SortFunc(running, job.Start.Compare)
	for _, a := range running {
		if a.ID >= firstRunning && !j.Presumed(a.ID) && group.Has("running") && len(sources) < wanted {
			sources = append(sources, logSource{Log: api.Log{Attempt: a.API()}, live: a.ID, cursor: fmt.Sprint(len(j.History), ".", a.ID)})
		}
	}
	return sources, err
}

func (c *Coordinator) fetchLog(ctx context.Context, s *logSource) {
	var log task.LiveLog
	var err error
	if s.live == "" {
		log.Text, err = blob.Get(ctx, c.cfg.Access, s.stored)
	} else if log, err = c.cfg.Queue.LiveLog(ctx, s.Worker, s.live); err != nil {
		err = fmt.Errorf("its worker does not answer: %w", err)
	}
	if s.Text, s.gone = string(log.Text), log.Gone; err != nil {
		s.Text = fmt.Sprintf("(the log cannot be read: %v)\n", err)
	}
}
