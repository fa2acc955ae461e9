package coordinator

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/reader"
)

func limit(page api.Page, usual, most int) int { return min(cmp.Or(max(page.Limit, 0), usual), most) }

// offset reads the cursor of a list that only grows at its end.
func offset(page api.Page) (int, error) {
	n, err := strconv.Atoi(cmp.Or(page.After, "0"))
	if err != nil || n < 0 {
		return 0, api.Errorf(api.Invalid, "after", "%q is not the next of a page", page.After)
	}
	return n, nil
}

// Attempts implements [api.Service]. The last page also has those that are running.
func (c *Coordinator) Attempts(ctx context.Context, id string, page api.Page) (api.List[api.Attempt], error) {
	list, err := inspect(ctx, c, id, func(t *term, j *job.Job) (api.List[api.Attempt], error) {
		list := api.List[api.Attempt]{Items: []api.Attempt{}}
		from, err := offset(page)
		from = min(from, len(j.History))
		to := min(from+limit(page, 1000, 10_000), len(j.History))
		for i := from; i < to; i++ {
			list.Items = append(list.Items, j.History[i].API())
		}
		if to < len(j.History) {
			list.Next = strconv.Itoa(to)
		} else {
			for _, a := range t.sched.Running(j) {
				list.Items = append(list.Items, a.API())
			}
		}
		return list, err
	})
	slices.SortStableFunc(list.Items, func(a, b api.Attempt) int { return a.Started.Compare(b.Started) })
	return list, err
}

// Rejects implements [api.Service].
func (c *Coordinator) Rejects(ctx context.Context, id string, page api.Page) (api.List[json.RawMessage], error) {
	list := api.List[json.RawMessage]{Items: []json.RawMessage{}}
	from, err := offset(page)
	if err != nil {
		return list, err
	}
	ended := false
	stages, err := inspect(ctx, c, id, func(_ *term, j *job.Job) (stages []*job.Snapshot, _ error) {
		ended = j.Verdict != nil
		for s := range j.Stages {
			if s.Rejected > 0 {
				stages = append(stages, s.Snapshot())
			}
		}
		return stages, nil
	})
	if err != nil {
		return list, err
	}
	at := 0
	for _, stage := range stages {
		// While the job runs, its tasks have yet to count the lines that are missing.
		numbering := reader.Numbering{Access: c.cfg.Access, Text: stage.Shared.Text, Recount: ended}
		for _, result := range stage.Results {
			if numbering.Add(result.Span); result.Rejected == 0 || at+int(result.Rejected) <= from {
				at += int(result.Rejected)
				continue
			}
			lines, err := blob.Get(ctx, c.cfg.Access, result.Rejects)
			if err != nil {
				return list, err
			}
			first, err := numbering.First(ctx)
			if err != nil { // the input may be gone by now; after_byte still gives the place
				numbering.Recount = false
			}
			for line := range bytes.Lines(lines) {
				if len(list.Items) == limit(page, 100, 1000) {
					list.Next = strconv.Itoa(at)
					return list, nil
				}
				if at++; at > from {
					list.Items = append(list.Items, bytes.TrimSpace(output.Renumber(line, first)))
				}
			}
		}
	}
	return list, nil
}
