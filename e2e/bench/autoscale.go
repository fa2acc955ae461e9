package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/autoscale"
	"example.com/drover/infra/testenv"
)

var autoscaleGroup = group{name: "autoscale", title: "Autoscaling local workers", cases: []benchCase{
	{"from-zero", fromZero},
	{"steady", steadyLoad},
}}

// autoscaled starts a cluster whose only workers are those of "drover autoscale",
// and returns it with an input of six lines of two bytes.
func (b *bench) autoscaled(args ...string) (c *cluster, input string) {
	c = b.cluster(shape{hosts: 1, slots: 1, noWorkers: true})
	path := b.path("six")
	b.must(os.WriteFile(path, []byte(strings.Repeat("x\n", 6)), 0o600))
	scaler := testenv.Run(b, nil, slices.Concat(c.settings, c.env), append([]string{b.binary, "autoscale"}, args...)...)
	b.eventually("the autoscaler runs", func() bool { return strings.Contains(scaler.Log(), "autoscaling") })
	return c, c.put(path)
}

func fromZero(b *bench) {
	c, input := b.autoscaled("--max", "1", "--hold", "0s")
	var waits []time.Duration
	for range 5 {
		c.awaitWorkers(0)
		posted := time.Now()
		_, status := c.post(wordcount.spec(newOutput(), input))
		waits = append(waits, status.Started.Sub(posted))
	}
	slowest := slices.Max(waits)
	b.figure("from the post to the first task, with no worker: slowest of 5", seconds(slowest), "≤ 1 s", slowest <= time.Second)
}

// steadyLoad uses a hold far below the default, which makes flapping likelier
// and lets a short run show it. The run with no hold shows that the load can.
func steadyLoad(b *bench) {
	n := shrinks(b, "5s")
	b.figure("times that a full fleet of 4 shrinks under a steady load, --hold 5s", count(n), "0", n == 0)
	b.row("the same with --hold 0s", count(shrinks(b, "0s")))
}

// shrinks posts a job of six one-second tasks every two seconds, which is work
// for three workers. It counts the falls in the fleet's size during the 30
// seconds after it is first full.
func shrinks(b *bench, hold string) (falls int) {
	const full, period, look = 4, 2 * time.Second, 50 * time.Millisecond
	c, input := b.autoscaled("--max", fmt.Sprint(full), "--hold", hold)
	sleeper := job{function: "stream", options: map[string]any{"mapper": "sleep 1; cat"}}
	var ids []string
	var size int
	var filled time.Time
	for began := time.Now(); filled.IsZero() || time.Since(filled) < 30*time.Second; time.Sleep(look) {
		if time.Since(began) >= time.Duration(len(ids))*period {
			spec := sleeper.spec(newOutput(), input)
			spec.SplitSize = 2
			ids = append(ids, try(c.api.Submit(b.ctx, spec, "")).ID)
		}
		live := autoscale.Want(try(c.api.Cluster(b.ctx)), autoscale.Pool{}).Live
		switch {
		case !filled.IsZero() && live < size:
			falls++
		case filled.IsZero() && live == full:
			filled = time.Now()
		case filled.IsZero() && time.Since(began) > time.Minute:
			b.Fatalf("the fleet has only %d workers after a minute", live)
		}
		size = live
	}
	for _, id := range ids {
		if status := try(api.Wait(b.ctx, c.api, id)); status.State != api.Succeeded {
			b.Fatalf("job %s is %s: %s", id, status.State, status.Error)
		}
	}
	return falls
}
