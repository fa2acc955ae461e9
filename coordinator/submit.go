package coordinator

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/internal/plan"
	"example.com/drover/coordinator/spec"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/task"
)

// maxSubmission keeps a task, which carries its step's options, within JetStream's limit on a message.
const maxSubmission = 900 << 10

// Submit implements [api.Service].
func (c *Coordinator) Submit(ctx context.Context, given api.Spec, key string) (api.Job, error) {
	given, err := c.unmask(ctx, given)
	if err != nil {
		return api.Job{}, err
	}
	ctx = files.WithMemo(ctx, files.MemoOf(ctx))
	e := &spec.Expander{Functions: c.cfg.Functions, Find: c.cfg.Deployed, Now: time.Now()}
	if e.Calls(given) {
		e.Job = c.cfg.NewID()
	}
	return c.Launch(ctx, e, given, key)
}

// Start is Submit for a spec that has been checked in this process.
func (c *Coordinator) Start(ctx context.Context, checked *spec.Checked, key string) (api.Job, error) {
	t, err := c.current()
	if err == nil {
		checked, err = checked.By(access.From(ctx))
	}
	if err == nil {
		err = c.cfg.Secrets.Allow(ctx, spec.SecretsOf(checked.Steps()))
	}
	if err != nil {
		return api.Job{}, err
	}
	key = ownKey(access.From(ctx), key)
	if len(task.Encode(checked.Steps())) > maxSubmission {
		return api.Job{}, api.Errorf(api.Invalid, "", "the spec is larger than %s; name a folder or a glob in place of many files", api.Size(maxSubmission))
	}

	// A client that goes away must not leave a job half submitted, so this goes by the term's context.
	id := checked.ID
	if id == "" {
		id = t.NewID()
	}
	submit := func() (any, error) {
		return t.submit(id, files.MemoOf(ctx), job.Submission{Spec: checked.For(id), Given: checked.Given(), Key: key}, checked.Copies)
	}
	flight := key
	if key == "" {
		flight = "\x00" + id
	}
	select {
	case <-ctx.Done():
		return api.Job{}, ctx.Err()
	case outcome := <-t.submissions.DoChan(flight, submit):
		if outcome.Err != nil {
			return api.Job{}, outcome.Err
		}
		return inspect(ctx, c, outcome.Val.(string), func(t *term, j *job.Job) (api.Job, error) {
			if j.ID != id && !checked.Began(j.ID, j.Spec) {
				return api.Job{}, api.Errorf(api.Conflict, "", "job %s was submitted with this idempotency key and another spec", j.ID)
			}
			return t.sched.Status(j), nil
		})
	}
}

// submit starts a job, or finds the one that has its key, and returns its id.
func (t *term) submit(id string, memo *files.Memo, sub job.Submission, copies map[string]string) (string, error) {
	var earlier *job.Job
	if sub.Key != "" {
		if err := t.do(t.ctx, func() error { earlier = t.jobs.ByKey(sub.Key); return nil }); err != nil {
			return "", err
		}
	}
	if earlier != nil {
		return earlier.ID, nil
	}
	ctx := object.WithPatience(t.ctx, object.Brief)
	err := t.copyFiles(ctx, copies)
	if err == nil {
		err = t.admit(ctx, id, memo, &sub.Spec)
	}
	if t.ctx.Err() != nil {
		return "", errStandby
	} else if errors.Is(err, blocks.ErrKVOutage) {
		return "", api.Errorf(api.Unavailable, "", "%v", err)
	} else if err != nil {
		_, failure := t.Access.Namespace.Discard(ctx, slices.Collect(maps.Values(copies))...)
		t.warn(id, "delete the files of its functions", failure)
		return "", err
	}
	return id, t.do(t.ctx, func() error {
		t.sched.Submit(id, sub)
		return nil
	})
}

// admit checks a new job, and holds all its outputs or none. In dfs:// a reservation
// leaves no trace, so it need not wait for the check.
func (t *term) admit(ctx context.Context, id string, memo *files.Memo, s *spec.Job) error {
	check := sync.OnceValue(func() error { return t.planner.Check(files.WithMemo(ctx, memo), id, s) })
	go func() { _ = check() }()
	var reserved []*job.Chore
	var err error
	leased := false
	for i := 0; i < len(s.Steps) && err == nil; i++ {
		c := &job.Chore{Job: id, Spec: s, Position: job.Position{Step: i}}
		if c.Output() == nil {
			continue
		}
		if at, _ := files.Parse(c.Output().Location); at.Kind == files.DFS {
			leased = true
		} else if check() != nil {
			break
		}
		if _, err = t.outputs.reserve(ctx, c, output.Fresh); err == nil {
			reserved = append(reserved, c)
		}
		err = plan.Refusal(c.StepSpec(), err)
	}
	if err = cmp.Or(check(), err); err == nil {
		return nil
	}
	for _, c := range reserved {
		t.warn(id, "tidy the output", t.outputs.held(c).Abandon(t.ctx, nil))
		t.outputs.release(c)
	}
	if leased && !errors.Is(err, blocks.ErrKVOutage) {
		t.warn(id, "release its lease", t.Access.Namespace.Release(t.ctx, id))
	}
	return err
}
