package deploy

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/spec"
)

func newRevision() string { return rand.Text() }

// again repeats a change for as long as others get in before it.
func (c *Catalog) again(change func() (api.Function, error)) (api.Function, error) {
	c.changing.Lock()
	defer c.changing.Unlock()
	for {
		if fn, err := change(); !errors.Is(err, errStale) {
			return fn, refusal(err)
		}
	}
}

func refusal(err error) error {
	if files.IsRefusal(err) {
		return api.Errorf(api.Invalid, "", "%v", err)
	}
	return err
}

// Deploy implements [api.Deployer].
func (c *Catalog) Deploy(ctx context.Context, name string, d api.Definition, key string) (api.Function, error) {
	if err := cmp.Or(access.From(ctx).MayRunCode("deploying"), c.checkName(name), checkTrigger(d.Trigger), checkNotify(d.Notify)); err != nil {
		return api.Function{}, err
	}
	return c.again(func() (api.Function, error) { return c.deploy(ctx, name, d, key) })
}

func (c *Catalog) deploy(ctx context.Context, name string, d api.Definition, key string) (fn api.Function, err error) {
	old, err := c.shelf.Get(ctx, name)
	if err = cmp.Or(err, mayChange(ctx, old)); err != nil {
		return fn, err
	}
	v := version{Number: 1, Owner: access.From(ctx).Name, Deployed: c.Now().UTC(), Key: key}
	if old != nil {
		last := old.Versions[len(old.Versions)-1]
		if v.Number = last.Number + 1; key != "" && last.Key == key {
			return old.function(), nil
		}
	}
	ops, err := c.keepFiles(ctx, &d, spec.VersionFolder(name, v.Number))
	if err != nil {
		return fn, err
	}
	v.Definition = d
	notes, err := c.check(ctx, name, &v)
	if err != nil {
		return fn, err
	}
	made := ""
	if d.Notify != nil && d.Notify.Secret == "" && (old == nil || old.Key == "") {
		made = rand.Text()
	}
	for i := 0; old != nil && i <= len(old.Versions)-keptVersions; i++ {
		ops = append(ops, discard(spec.VersionFolder(name, old.Versions[i].Number)))
	}
	fn, err = c.install(ctx, name, old, v, ops, func(r *record) {
		r.Versions, r.Key = append(r.Versions[max(len(r.Versions)-keptVersions+1, 0):], v), cmp.Or(r.Key, made)
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = api.Errorf(api.Invalid, "", "a file of the function has not been sent: %v", err)
	}
	fn.Notes, fn.SigningKey = notes, made
	return fn, err
}

// keepFiles has a definition name copies, in a folder, of its executables and of the
// files that its client has sent. It returns the operations that make those.
func (c *Catalog) keepFiles(ctx context.Context, d *api.Definition, folder string) (ops []namespace.Op, err error) {
	sent, copies := d.Transfer, map[string]string{}
	d.Transfer = nil
	d.Spec, err = spec.Relocate(c.Builtins, d.Spec, func(p spec.Mention) (string, error) {
		to := path.Join(folder, strings.TrimPrefix(spec.UploadOf("", p), files.UploadsFolder))
		switch at, _ := files.Parse(p.Location); {
		case p.Role == spec.Executable && at.Kind == files.DFS:
			copies[to] = at.Path
		case spec.IsSent(p) && sent != nil:
			copies[path.Dir(to)] = path.Dir(spec.UploadOf(sent.Key, p))
		case spec.IsSent(p):
			return "", api.Errorf(api.Invalid, p.Field, "%q is not a dfs:// or s3:// location; drover deploy sends local files", p.Location)
		default:
			return p.Location, nil
		}
		return "dfs://" + to, nil
	})
	for _, to := range slices.Sorted(maps.Keys(copies)) {
		err, ops = cmp.Or(err, access.From(ctx).MayRead("dfs://"+copies[to])), append(ops, namespace.Copy(copies[to], to, true))
	}
	if sent != nil && len(ops) > 0 {
		upload := path.Join(files.UploadsFolder, sent.Key)
		err, ops = cmp.Or(err, spec.CheckTransfer(sent), access.From(ctx).MayWrite("dfs://"+upload)), append(ops, discard(upload))
	}
	return ops, err
}

func discard(p string) namespace.Op {
	op := namespace.Remove(p)
	op.SkipTrash = true
	return op
}

// install makes a version the current one, in one commit with its trigger's position and some operations.
func (c *Catalog) install(ctx context.Context, name string, old *record, v version, ops []namespace.Op, change func(*record)) (fn api.Function, err error) {
	was, is := old.trigger(), *cmp.Or(v.Definition.Trigger, new(api.Trigger))
	if err := c.checkCycles(ctx, name, old == nil, v); err != nil {
		return fn, err
	}
	moves, err := c.reposition(ctx, name, was.Upload, is.Upload)
	if err != nil {
		return fn, err
	}
	err = c.shelf.Update(ctx, name, func(r *record) (*record, error) {
		now := c.Now().UTC()
		switch {
		case (r == nil) != (old == nil) || r != nil && r.Revision != old.Revision:
			return nil, errStale
		case r == nil:
			r = &record{Name: name, Owner: v.Owner, Created: now, Noted: now}
		case r.definition().Notify == nil && len(r.open()) == 0:
			r.Noted = now
		}
		if was.Schedule != is.Schedule || was.Zone != is.Zone {
			r.Ticked = now
		}
		change(r)
		r.Current, r.Revision = v.Number, newRevision()
		fn = r.function()
		return r, nil
	}, append(ops, moves...)...)
	return fn, err
}

// Rollback implements [api.Deployer].
func (c *Catalog) Rollback(ctx context.Context, name string, number int) (api.Function, error) {
	return c.again(func() (api.Function, error) {
		r, err := c.owned(ctx, name)
		if err != nil {
			return api.Function{}, err
		}
		v := r.version(cmp.Or(number, r.Current-1))
		if v == nil && number == 0 {
			return api.Function{}, api.Errorf(api.Conflict, "", "%s keeps no version before %d", name, r.Current)
		} else if v == nil {
			return api.Function{}, api.Errorf(api.Invalid, "", "%s has no version %d; it keeps %d to %d", name, number, r.Versions[0].Number, r.Versions[len(r.Versions)-1].Number)
		}
		return c.install(ctx, name, r, *v, nil, func(*record) {})
	})
}

// Pause implements [api.Deployer].
func (c *Catalog) Pause(ctx context.Context, name string, paused bool) (api.Function, error) {
	return c.again(func() (fn api.Function, err error) {
		r, err := c.owned(ctx, name)
		if err != nil {
			return fn, err
		} else if paused && r.definition().Trigger == nil {
			return fn, api.Errorf(api.Conflict, "", "%s has no trigger to pause", name)
		}
		err = c.amend(ctx, r, func(r *record) {
			if r.Paused && !paused {
				r.Ticked = c.Now().UTC()
			}
			r.Paused, r.Revision = paused, newRevision()
			fn = r.function()
		})
		return fn, err
	})
}

// Undeploy implements [api.Deployer].
func (c *Catalog) Undeploy(ctx context.Context, name string) (fn api.Function, err error) {
	if _, err := c.owned(ctx, name); err != nil {
		return fn, err
	}
	err = c.shelf.Update(ctx, name, func(r *record) (*record, error) {
		if r != nil {
			fn = r.function()
		}
		return nil, mayChange(ctx, r)
	}, discard(path.Join(spec.KeptFolder, name)), discard(positionOf(name)))
	return fn, err
}
