package autoscale

import (
	"math/rand/v2"
	"testing"
	"time"

	"example.com/drover/coordinator/api"
)

func workers(n, slots, running int, host, state string) []api.Worker {
	ws := make([]api.Worker, n)
	for i := range ws {
		ws[i] = api.Worker{Host: host, Slots: slots, Running: running, State: state}
	}
	return ws
}

func TestWant(t *testing.T) {
	storeless := Pool{Has: Storeless, Slots: 2}
	for _, tc := range []struct {
		name    string
		queue   api.Queue
		workers []api.Worker
		pool    Pool
		want    int
	}{
		{"idle", api.Queue{TaskSeconds: 60}, workers(3, 2, 0, "x", "active"), Pool{}, 0},
		{"one task and no worker", api.Queue{Jobs: 1, Waiting: 1}, nil, Pool{}, 1},
		{"a job between stages", api.Queue{Jobs: 1, TaskSeconds: 1}, nil, Pool{}, 1},
		{"unknown times get a slot each", api.Queue{Jobs: 1, Waiting: 9}, nil, Pool{Slots: 2}, 5},
		{"live workers give the size", api.Queue{Jobs: 1, Waiting: 24, Running: 8}, workers(1, 8, 8, "x", "active"), Pool{Slots: 1}, 4},
		{"short tasks share slots", api.Queue{Jobs: 1, Waiting: 300, TaskSeconds: 0.06}, nil, Pool{Slots: 2}, 3},
		{"long tasks get one slot each", api.Queue{Jobs: 1, Waiting: 6, TaskSeconds: 3600}, nil, Pool{Slots: 2}, 3},
		{"busy slots are kept", api.Queue{Jobs: 1, Running: 8, TaskSeconds: 0.01}, workers(4, 2, 2, "x", "active"), Pool{}, 4},
		{"scattered short tasks may be packed", api.Queue{Jobs: 1, Running: 4, TaskSeconds: 5}, workers(4, 4, 1, "x", "active"), Pool{}, 1},
		{"scattered long tasks are left alone", api.Queue{Jobs: 1, Running: 4, TaskSeconds: 600}, workers(4, 4, 1, "x", "active"), Pool{}, 4},
		{"draining workers are not replaced", api.Queue{Jobs: 1, Running: 8}, workers(4, 2, 2, "x", "draining"), Pool{}, 1},
		{"storage hosts go first", api.Queue{Jobs: 1, Waiting: 10}, workers(3, 2, 0, "h1", "active"), storeless, 2},
		{"storage hosts suffice", api.Queue{Jobs: 1, Waiting: 6}, workers(3, 2, 0, "h1", "active"), storeless, 0},
		{"resting workers do not count", api.Queue{Jobs: 1, Waiting: 6}, workers(3, 2, 0, "h1", "resting"), storeless, 3},
	} {
		c := api.Cluster{Queue: tc.queue, Workers: tc.workers, Stores: []api.Store{{Host: "h1"}}}
		if got := Want(c, tc.pool).Wanted; got != tc.want {
			t.Errorf("%s: wanted %d workers, want %d", tc.name, got, tc.want)
		}
	}
}

func TestGovernor(t *testing.T) {
	g := Governor{Min: 1, Max: 8, Hold: 10 * time.Second}
	for _, step := range []struct{ second, wanted, size int }{
		{0, 0, 1}, {1, 100, 8}, {2, 0, 8}, {10, 7, 8}, {12, 3, 8}, {19, 2, 8}, {20, 0, 3}, {22, 0, 2}, {29, 0, 1}, {30, 5, 5},
	} {
		if got := g.Step(time.Unix(int64(step.second), 0), step.wanted); got != step.size {
			t.Fatalf("at %d s: size %d, want %d", step.second, got, step.size)
		}
	}
}

// shrinks simulates jobs of 20 tasks that arrive at a steady rate, and counts how
// often the fleet shrinks after the first five minutes.
func shrinks(seed uint64, hold time.Duration) (shrinks, backlog int) {
	rng := rand.New(rand.NewPCG(seed, 0))
	taskSeconds, period := 0.5+4*rng.Float64(), 10+rng.IntN(40)
	g := Governor{Max: 50, Hold: hold}
	var size, waiting int
	var ends []time.Time
	for tick := range 9000 {
		now := time.Unix(0, 0).Add(time.Duration(tick) * interval)
		if tick%period == 0 {
			waiting += 20
		}
		var running []time.Time
		for _, end := range ends {
			if end.After(now) {
				running = append(running, end)
			}
		}
		for ; waiting > 0 && len(running) < 2*size; waiting-- {
			running = append(running, now.Add(time.Duration(taskSeconds*(0.5+rng.Float64())*float64(time.Second))))
		}
		ends = running
		q := api.Queue{Jobs: min(1, waiting+len(ends)), Waiting: waiting, Running: len(ends), TaskSeconds: taskSeconds}
		next := g.Step(now, Want(api.Cluster{Queue: q}, Pool{Slots: 2}).Wanted)
		if next < size && tick > 1500 {
			shrinks++
		}
		size = next
	}
	return shrinks, waiting
}

func TestSteadyLoadDoesNotFlap(t *testing.T) {
	for seed := range uint64(50) {
		if n, backlog := shrinks(seed, time.Minute); n > 0 || backlog > 40 {
			t.Errorf("seed %d: the fleet shrank %d times, and %d tasks wait", seed, n, backlog)
		}
	}
	if n, _ := shrinks(1, 0); n < 10 {
		t.Errorf("with no hold the fleet shrank only %d times: the load is too even to show flapping", n)
	}
}
