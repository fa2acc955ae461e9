package namespace

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks"
)

// seal appends a record's checksum.
func seal(data []byte) []byte { return binary.BigEndian.AppendUint64(data, xxh3.Hash(data)) }

// readRecord returns the first good copy of a record.
func (n *Namespace) readRecord(ctx context.Context, p position) (h head, err error) {
	for _, site := range n.stores.Nearest(n.stores.All()) {
		data, failure := n.stores.Fetch(ctx, site, p.key())
		if failure == nil {
			failure = blocks.ErrCorrupt
			if end := len(data) - 8; end > 0 && xxh3.Hash(data[:end]) == binary.BigEndian.Uint64(data[end:]) {
				failure = decode(data[:end], &h)
			}
		}
		if failure == nil && h.position() == p {
			return h, nil
		}
		err = cmp.Or(err, failure, blocks.ErrCorrupt)
	}
	return head{}, fmt.Errorf("no store has a good copy of %s: %w", p.key(), err)
}

// Rebuild restores a lost or stale namespace from the newest commit record, and
// starts a new epoch. It reports false, and changes nothing, if the namespace
// is not behind the stores. Only with takeOver does it take stores from another home.
func (n *Namespace) Rebuild(ctx context.Context, takeOver bool) (bool, error) {
	newest, err := n.poll(ctx, nil, majority)
	if err != nil {
		return false, err
	}
	old, err := n.head(ctx)
	if err != nil {
		return false, err
	}
	var last position
	var holder *guard
	for store, p := range newest {
		if p == (position{}) {
			continue
		}
		if err := old.admit(store, p); errors.Is(err, ErrForeign) {
			return false, err
		}
		if last.cluster != "" && last.cluster != p.cluster {
			return false, errors.New("the stores hold the records of more than one cluster; list only one cluster's in DROVER_STORES")
		}
		if p.compare(last) > 0 {
			last, holder = p, n.guards[store]
		}
	}
	if last == (position{}) || old.admit("", last) == nil {
		return false, nil
	}
	if err := holder.owner(ctx); err != nil && !takeOver {
		return false, fmt.Errorf("%w. Only if that is gone for good, add --take-over", err)
	}
	h, err := n.readRecord(ctx, last)
	if err != nil {
		return false, err
	}
	// A store with no record may have lost the last one, which a silent store has.
	records := n.stores.RecordStores(h.Draining)
	silent := newest.count(records) < len(records)
	maps.DeleteFunc(newest, func(_ string, p position) bool { return p == position{} })
	if silent && newest.count(records) < majority(len(records)) {
		return false, fmt.Errorf("only %d of the %d record stores answer with a record, so the last commit may be missed; start the others, or take those that are gone for good out of DROVER_STORES", newest.count(records), len(records))
	}
	// An older copy's leases may speak for blocks that have been collected since.
	if _, err := n.endLeases(ctx, func(lease) bool { return true }); err != nil {
		return false, err
	}
	h.Epoch++
	h.Fence++
	if h.revision, err = n.kv.Swap(ctx, headKey, blocks.Marshal(h), old.revision); err != nil {
		return false, fmt.Errorf("writing the namespace: %w", err)
	}
	return true, n.record(ctx, h, nil)
}
