package e2e

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/client"
	"example.com/drover/infra/testenv"
)

// A registerCall is a get of a key or, with a value, a put.
type registerCall struct {
	key   string
	value *string
}

var registers = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byKey := map[string][]porcupine.Operation{}
		for _, op := range history {
			byKey[op.Input.(registerCall).key] = append(byKey[op.Input.(registerCall).key], op)
		}
		return slices.Collect(maps.Values(byKey))
	},
	Init: func() any { return "" },
	Step: func(state, input, output any) (bool, any) {
		if call := input.(registerCall); call.value != nil {
			return true, *call.value
		}
		return state == output, state
	},
}

// A rowHistory is what some clients have asked of a table, and been told.
type rowHistory struct {
	began   time.Time
	answers [2]atomic.Int64 // by coordinator

	mu     sync.Mutex
	ops    []porcupine.Operation
	unsure []porcupine.Operation // puts that were not acknowledged
	kept   []string              // keys that were written once, and acknowledged
}

func (h *rowHistory) call(ctx context.Context, t *testing.T, c *client.Client, r *rand.Rand) error {
	call, value := registerCall{key: fmt.Sprint("shared", r.IntN(4))}, fmt.Sprint(r.Uint64())
	op := porcupine.Operation{Call: int64(time.Since(h.began))}
	var err error
	if r.IntN(2) == 0 {
		var row api.Row
		row, err = c.GetRow(ctx, "t", call.key)
		a, _ := row.Value("a")
		if b, _ := row.Value("b"); a != b {
			t.Errorf("half a write is seen: %v", row)
		}
		op.Output = a
	} else {
		call.value = &value
		err = c.WriteRows(ctx, "t", api.Put(call.key, map[string]string{"a": value, "b": value}), api.Put(value, map[string]string{"pad": strings.Repeat(value, 20)}))
	}
	op.Input, op.Return = call, int64(time.Since(h.began))
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case err == nil && call.value != nil:
		h.ops, h.kept = append(h.ops, op), append(h.kept, value)
	case err == nil:
		h.ops = append(h.ops, op)
	case call.value != nil:
		op.Return = math.MaxInt64
		h.unsure = append(h.unsure, op)
	}
	return err
}

// whole leaves out the unacknowledged puts that nobody saw, which fit at the end of any order.
func (h *rowHistory) whole() []porcupine.Operation {
	seen := map[any]bool{}
	for _, op := range h.ops {
		seen[op.Output] = true
	}
	return append(h.ops, slices.DeleteFunc(h.unsure, func(op porcupine.Operation) bool { return !seen[*op.Input.(registerCall).value] })...)
}

func TestKeyedHistoriesAreLinearizable(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{nats3: true, standby: true, noWorkers: true, env: []string{"DROVER_TABLE_MEMORY=1MiB", "DROVER_HEARTBEAT=500ms"}})
	c.startWorker("h1")
	c.table("create", "t")

	h := &rowHistory{began: time.Now()}
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for i := range 6 {
		one, err := client.New(client.Config{URL: c.urls[i%2], Token: token, Patience: time.Millisecond})
		must(t, err)
		clients.Go(func() {
			defer one.Close()
			for r := rand.New(rand.NewPCG(uint64(i), 0)); ctx.Err() == nil; time.Sleep(time.Duration(r.IntN(10)) * time.Millisecond) {
				if h.call(ctx, t, one, r) == nil {
					h.answers[i%2].Add(1)
				} else {
					time.Sleep(50 * time.Millisecond)
				}
			}
		})
	}
	progress := func(coordinators ...int) {
		t.Helper()
		for _, i := range coordinators {
			from := h.answers[i].Load()
			eventually(t, fmt.Sprint("coordinator ", i, " answers"), func() bool { return h.answers[i].Load() > from+60 })
		}
	}
	strike := func(victim *testenv.Process, survivors ...int) {
		t.Helper()
		victim.Kill()
		progress(survivors...)
		victim.Start()
		progress(0, 1)
	}
	progress(0, 1)
	strike(c.coordinators[0], 1)
	strike(c.streamLeader("DROVER_TABLES"), 0, 1)
	c.stores[0].Kill()
	strike(c.coordinators[1], 0)
	strike(c.streamLeader("DROVER_TABLES"), 0, 1)
	stop()
	clients.Wait()

	if porcupine.CheckOperationsTimeout(registers, h.whole(), time.Minute) != porcupine.Ok {
		t.Errorf("the history of %d calls is not linearizable", len(h.ops))
	}
	for _, coordinator := range c.coordinators { // so that what follows comes from the log and the files
		coordinator.Kill()
		coordinator.Start()
	}
	found := map[string]bool{}
	for row, err := range c.api.ScanRows(t.Context(), "t", api.Scan{}) {
		must(t, err)
		found[row.Key] = true
	}
	if lost := slices.DeleteFunc(h.kept, func(key string) bool { return found[key] }); len(lost) > 0 {
		t.Errorf("%d acknowledged writes are lost", len(lost))
	}
	table, err := c.api.Table(t.Context(), "t")
	if must(t, err); table.Rows == 0 {
		t.Error("nothing was flushed")
	}
	t.Logf("%d calls were answered, and %d of %d rows are in files", len(h.ops), table.Rows, len(found))
}
