package fscmd

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/api"
)

func (s *session) fsck(args []string) (err error) {
	if s.takeOver && !s.rebuild {
		return files.Refusef("--take-over needs --rebuild")
	}
	checkup := namespace.Checkup{Repair: s.repair, Adopt: s.repair, Rebuild: s.rebuild, TakeOver: s.takeOver, Verify: !s.quick && !s.rebuild}
	if len(args) > 0 {
		if checkup.Path, err = dfsPath(args[0]); err != nil {
			return err
		}
	}
	h, err := s.tend(checkup)
	if err == nil && s.rebuild && !h.Rebuilt {
		s.note("The namespace is not behind the stores, so there was nothing to rebuild.")
	}
	switch {
	case err != nil || h.Healthy:
		return err
	case h.Lost > 0:
		return errors.New("some blocks have no good replica on a store that answers; bring the stores back, or put the lost files again with --overwrite")
	case !s.repair:
		return errors.New("damage was found; `drover fs fsck --repair` mends it")
	}
	return errors.New("damage remains: " + cmp.Or(h.Failure, "too few stores answer"))
}

func (s *session) setrep(args []string) error {
	// Hadoop's order is N PATH; the other is unmistakable too.
	if _, err := strconv.Atoi(args[0]); err != nil && len(args) == 2 {
		args = []string{args[1], args[0]}
	}
	n, err := strconv.Atoi(args[0])
	if err != nil {
		return files.Refusef("the first argument must be a number of replicas")
	}
	found, err := s.match(inDFS, args[1:])
	if err != nil {
		return err
	}
	var ops []namespace.Op
	scope := found[0].At.Path
	for _, e := range found {
		for ops = append(ops, namespace.SetReplicas(e.At.Path, n)); !tree.Within(e.At.Path, scope); {
			scope = path.Dir(scope)
		}
	}
	if err := s.client.Commit(s.ctx, ops...); err != nil {
		return err
	}
	if err = s.settle(namespace.Checkup{Path: scope, Repair: true}); api.KindOf(err) != api.Forbidden {
		return err
	}
	s.note("Set. The replicas follow when the server next goes over them.")
	return nil
}

func (s *session) rebalance([]string) error { return s.settle(namespace.Checkup{Rebalance: true}) }

func (s *session) drain(args []string) error {
	if s.cancel {
		return s.settle(namespace.Checkup{Undrain: args})
	}
	if err := s.settle(namespace.Checkup{Drain: args}); err != nil {
		return err
	}
	s.note("Drained. You can now take %s out of DROVER_STORES.", strings.Join(args, " and "))
	return nil
}

// settle does a checkup that is to leave every replica in its place.
func (s *session) settle(checkup namespace.Checkup) error {
	h, err := s.tend(checkup)
	if err == nil && (!h.Healthy || h.Misplaced > 0) {
		err = errors.New("some replicas are not yet where they belong: " + cmp.Or(h.Failure, "`drover fs fsck` says more"))
	}
	return err
}

func (s *session) tend(checkup namespace.Checkup) (namespace.Health, error) {
	finish := s.spin("Going over the replicas")
	quiet := s.app.TellWaits(s.ctx)
	h, err := s.client.Tend(s.ctx, checkup)
	quiet()
	if finish(); err != nil {
		return h, err
	}
	if s.json {
		s.emit(h)
		return h, nil
	}
	table := tabwriter.NewWriter(s.out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "STORE\tHOST\tRACK\tSTATE\tUSED")
	for _, store := range h.Stores {
		used := "-"
		if store.Alive {
			used = humanize.IBytes(uint64(store.Bytes))
		}
		state := api.Store(store).State()
		state += when(store.Draining && state != "draining", ", draining")
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", store.Name, cmp.Or(store.Host, "-"), cmp.Or(store.Rack, "-"), state, used)
	}
	_ = table.Flush() // the output's own Flush tells
	s.printf("\n")
	for _, store := range h.Stores {
		if store.Problem != "" {
			s.printf("store %s: %s\n", store.Name, show(store.Problem))
		}
	}
	if h.Rebuilt {
		s.printf("Rebuilt the namespace from the stores.\n")
	}
	if h.Copied+h.Trimmed > 0 {
		s.printf("Wrote %s (%s) and removed %d surplus.\n", count(int64(h.Copied), "replica"), humanize.IBytes(uint64(h.CopiedBytes)), h.Trimmed)
	}
	for _, d := range h.Damaged {
		s.printf("%-16s  %d of %d replicas  %s\n", d.State, d.Replicas, d.Wanted, show(d.Path))
	}
	if more := h.DamagedFiles - int64(len(h.Damaged)); more > 0 {
		s.printf("and %d more\n", more)
	}
	s.printf("%s, %s, in %s: ", count(h.Files, "file"), humanize.IBytes(uint64(h.Bytes)), count(int64(h.Blocks), "block"))
	if h.Healthy {
		s.printf("healthy\n")
	} else {
		s.printf("%d lost, %d under-replicated, %s\n", h.Lost, h.UnderReplicated, count(int64(h.Corrupt), "corrupt replica"))
	}
	return h, nil
}

func (s *session) gc([]string) error {
	grace := namespace.Grace
	if s.now {
		grace = 0
	}
	quiet := s.app.TellWaits(s.ctx)
	r, err := s.client.Collect(s.ctx, grace)
	if quiet(); err != nil {
		return err
	}
	if s.json {
		s.emit(r)
		return nil
	}
	s.printf("Reclaimed %s in %s.\n", humanize.IBytes(uint64(r.Bytes)), count(int64(r.Objects), "object"))
	if len(r.Skipped) > 0 {
		s.note("Left out, for want of an answer: %s.", strings.Join(r.Skipped, ", "))
	}
	return nil
}
