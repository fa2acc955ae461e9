package remote

import (
	"context"
	"errors"
	"io"

	"example.com/drover/blocks/object"
)

// An opener is [Server.Get] for one object.
type opener func(object.Range) (body io.ReadCloser, version string, err error)

// download opens a range. If the body breaks off it asks for the rest, of the same version.
func download(ctx context.Context, retry func(context.Context, func() error) error, r object.Range, open opener) (io.ReadCloser, error) {
	d := &resumer{ctx: ctx, retry: retry, open: open, rest: r}
	err := retry(ctx, func() (err error) {
		d.body, d.rest.Version, err = open(r)
		return err
	})
	if err != nil {
		return nil, err
	} else if d.rest.Version == "" {
		return d.body, nil
	}
	return d, nil
}

type resumer struct {
	ctx   context.Context
	retry func(context.Context, func() error) error
	open  opener
	rest  object.Range
	body  io.ReadCloser // nil once it has broken off
	done  bool
}

func (d *resumer) Read(p []byte) (n int, err error) {
	if d.done {
		return 0, io.EOF
	}
	// The first drop is mended at once. Only a request that brings nothing is an outage.
	if d.body != nil {
		if n, err = d.read(p); !errors.Is(err, object.ErrUnavailable) {
			return n, err
		}
	}
	err = d.retry(d.ctx, func() error {
		n, err = d.read(p)
		return err
	})
	return n, err
}

func (d *resumer) read(p []byte) (n int, err error) {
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
	if errors.Is(err, object.ErrUnavailable) {
		_ = d.Close()
		if d.body = nil; n > 0 {
			err = nil
		}
	}
	return n, err
}

func (d *resumer) Close() error {
	if d.body == nil {
		return nil
	}
	return d.body.Close()
}
