package transfer

import (
	"context"
	"strings"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
)

// Deploy sends the local files that a definition ships, and deploys it.
func (c *Courier) Deploy(ctx context.Context, to api.Deployer, name string, d api.Definition) (fn api.Function, err error) {
	t := c.newTrip(nil)
	d.Transfer, d.Folder, d.RerunOf = nil, "", ""
	d.Spec, err = spec.Relocate(c.functions, d.Spec, func(p spec.Mention) (_ string, err error) {
		if !spec.IsLocal(p.Location) || strings.HasPrefix(p.Location, "${") {
			return p.Location, nil
		}
		if p.Location, err = resolve(p, d.Steps); err == nil && spec.IsSent(p) {
			err = t.load(ctx, p)
		}
		return spelled(p.Location), err
	})
	if err == nil && len(t.sources) > 0 {
		d.Transfer, err = &t.Transfer, t.upload(ctx)
	}
	if err == nil {
		fn, err = to.Deploy(ctx, name, d, "")
	}
	if err != nil {
		t.undo(ctx)
	}
	return fn, err
}
