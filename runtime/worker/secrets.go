package worker

import (
	"errors"
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
	"example.com/drover/functions/mr/mask"
)

// secrets are what one attempt knows of its job's.
type secrets struct {
	env    []string // those of its own step
	values []string // all
	mask   *mask.Mask
}

// fetchSecrets reads the job's secrets as they are now, and has the attempt hide them.
func (r *runner) fetchSecrets(a *attempt) (s secrets, err error) {
	stage := a.task.Stage
	names := slices.Concat(stage.Secrets, stage.OtherSecrets)
	if len(names) == 0 {
		return s, nil
	} else if r.secrets == nil {
		return s, mr.Fatal(errors.New("this worker has no secrets"))
	}
	if s.values, err = r.secrets(a.ctx, names); err != nil {
		return s, err
	}
	for i, name := range stage.Secrets {
		s.env = append(s.env, mr.SecretVariable(name)+"="+s.values[i])
	}
	s.mask = mask.New(s.values)
	a.log.hide(s.mask)
	return s, nil
}

// Reject hides secrets in what is listed of a record.
func (h *host) Reject(piece int, line int64, record []byte, reason string) error {
	return h.Reader.Reject(piece, line, h.secrets.mask.Bytes(record), h.secrets.mask.String(reason))
}

// FinishDocument hides secrets in what is listed of a document.
func (h *host) FinishDocument(o driver.Outcome) error {
	o.Reason, o.Repairs = h.secrets.mask.String(o.Reason), slices.Clone(o.Repairs)
	for i, repair := range o.Repairs {
		o.Repairs[i] = h.secrets.mask.String(repair)
	}
	return h.Reader.FinishDocument(o)
}
