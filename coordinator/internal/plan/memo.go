package plan

import (
	"context"
	"slices"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/spec"
)

// memoLife is how long after its submission a step may be listed as it was checked.
const memoLife = 5 * time.Second

// keepMemo keeps what a check has seen of buckets for the steps that wait for no other.
func (p *Planner) keepMemo(ctx context.Context, id string, j *spec.Job) {
	for i := range j.Steps {
		if key := (stepKey{id, i}); len(j.Steps[i].Needs()) == 0 && slices.ContainsFunc(j.Steps[i].Input, isS3) {
			p.memos.Store(key, files.MemoOf(ctx))
			time.AfterFunc(memoLife, func() { p.memos.Delete(key) })
		}
	}
}

// recall gives a step's first listing the memo of its check.
func (p *Planner) recall(ctx context.Context, c *job.Chore) context.Context {
	if memo, ok := p.memos.LoadAndDelete(stepKey{c.Job, c.Step}); ok {
		return files.WithMemo(ctx, memo.(*files.Memo))
	}
	return ctx
}

func isS3(location string) bool {
	at, err := files.Parse(location)
	return err == nil && at.Kind == files.S3
}
