package coordinator

import (
	"context"
	"errors"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/spec"
	"example.com/drover/coordinator/tokens"
)

// visible returns a job, unless the caller may not see it: then there is no such job.
// A caller that sees a job and is let past GET also owns it.
func (t *term) visible(ctx context.Context, id string) (*job.Job, error) {
	j := t.jobs.Get(id)
	if j == nil || !access.From(ctx).Sees(j.Spec.Owner) {
		return nil, api.Errorf(api.NotFound, "", "there is no job %q", id)
	}
	return j, nil
}

// endWithTokens cancels the jobs whose tokens have ended, or have been replaced by
// ones that could not have started them. While the tokens cannot be read, jobs go on.
func (t *term) endWithTokens() {
	for sleep := time.NewTicker(t.Heartbeat); ; {
		select {
		case <-t.ctx.Done():
			return
		case <-sleep.C:
		}
		var owned map[string][]*job.Job
		if t.do(t.ctx, func() error { owned = t.sched.Owned(); return nil }) != nil {
			continue
		}
		for _, jobs := range owned {
			for _, j := range jobs {
				if err := t.ownerMayRun(t.ctx, j.Spec); api.KindOf(err) == api.Forbidden {
					// One that has ended or is publishing meanwhile is left to it.
					_ = t.do(t.ctx, func() error { return t.sched.CancelFor(j, err.Error()) })
				}
			}
		}
	}
}

// ownerMayRun refuses a job that its owner could not start now.
func (cfg *Config) ownerMayRun(ctx context.Context, s *spec.Job) error {
	if cfg.Tokens == nil || s.Owner == "" {
		return nil
	}
	owner, err := cfg.Tokens.Caller(ctx, s.Owner)
	if errors.Is(err, tokens.ErrRefused) {
		return api.Errorf(api.Forbidden, "", "%v", err)
	} else if err != nil {
		return err
	}
	return s.Permit(owner)
}

// ownKey keeps a scoped token's idempotency keys apart from everyone else's. No request
// can hold a line feed, so a key that begins with one is Drover's own, whoever it acts for.
func ownKey(caller *access.Caller, key string) string {
	if caller.Kind != access.Scoped || key == "" || key[0] == '\n' {
		return key
	}
	return caller.Name + "\n" + key
}
