package remote

import (
	"context"
	"errors"
	"io"

	"example.com/drover/blocks/object"
)

// An Opener requests a range of one object, and names the version that it got.
type Opener func(object.Range) (body io.ReadCloser, version string, err error)

// Download opens a range. If the body breaks off it asks for the rest, of the same version.
func Download(ctx context.Context, r object.Range, open Opener) (io.ReadCloser, error) {
	d := &download{ctx: ctx, open: open, rest: r}
	var err error
	if d.body, d.rest.Version, err = open(r); err != nil {
		return nil, err
	}
	return d, nil
}

type download struct {
	ctx  context.Context
	open Opener
	rest object.Range
	body io.ReadCloser // nil once it has broken off
	done bool
}

func (d *download) Read(p []byte) (n int, err error) {
	if d.done {
		return 0, io.EOF
	}
	// The first drop is mended at once. Only a request that brings nothing is an outage.
	if d.body != nil {
		if n, err = d.read(p); !errors.Is(err, object.ErrUnavailable) || d.rest.Version == "" {
			return n, err
		}
	}
	err = object.Persist(d.ctx, func() error {
		n, err = d.read(p)
		return err
	})
	return n, err
}

func (d *download) read(p []byte) (n int, err error) {
	if d.body == nil {
		if d.body, _, err = d.open(d.rest); err != nil {
			return 0, err
		}
	}
	n, err = d.body.Read(p)
	if d.rest.Offset += int64(n); d.rest.Length > 0 {
		d.rest.Length -= int64(n)
		d.done = d.rest.Length == 0
	}
	if errors.Is(err, object.ErrUnavailable) && d.rest.Version != "" {
		_ = d.Close()
		if d.body = nil; n > 0 {
			err = nil
		}
	}
	return n, err
}

func (d *download) Close() error {
	if d.body == nil {
		return nil
	}
	return d.body.Close()
}
