package engine

import (
	"context"

	"example.com/drover/blocks/object"
	"example.com/drover/coordinator/api"
	"example.com/drover/functions/mr"
)

// secretValues reads secrets for an attempt, which waits out an outage as it does for its input.
func (n *Node) secretValues(ctx context.Context, names []string) (values []string, err error) {
	err = object.Persist(ctx, func() (err error) {
		values, err = n.Secrets.Values(ctx, names)
		switch api.KindOf(err) {
		case api.Unavailable:
			return object.Silent(err)
		case api.Invalid:
			return mr.Fatal(err)
		}
		return err
	})
	return values, err
}
