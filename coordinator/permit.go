package coordinator

import (
	"context"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/internal/job"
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

// ownKey keeps a scoped token's idempotency keys apart from everyone else's. No request
// can hold a line feed, so a key that begins with one is Drover's own, whoever it acts for.
func ownKey(caller *access.Caller, key string) string {
	if caller.Kind != access.Scoped || key == "" || key[0] == '\n' {
		return key
	}
	return caller.Name + "\n" + key
}
