package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/drover/coordinator/api"
)

var schedulingGroup = group{name: "scheduling", title: "Scheduling", once: true, cases: []benchCase{
	{"locality", locality},
	{"stragglers", stragglers},
	{"behind-sleeping", func(b *bench) { behindQueue(b, "100 ms", streaming("sleep 0.1", ""), 2) }},
	{"behind-empty", func(b *bench) { behindQueue(b, "empty", linecount, 17) }},
	{"empty-tasks", emptyTasks},
}}

// locality uses small blocks, each of them a split.
func locality(b *bench) {
	const blocks = 256
	input, block := b.input(text, blocks*mib), b.bytes(mib)
	c := b.cluster(shape{hosts: 6, slots: 1})
	c.run("fs", "put", "--replicas=3", fmt.Sprint("--block-size=", block), input, "dfs:///text")
	spec := wordcount.spec(newOutput(), "dfs:///text")
	spec.SplitSize = api.Size(block)
	_, status := c.post(spec)
	b.agree(wordcount, result{digest: c.digest(spec.Output, false)}, "one process", b.embeddedResult(wordcount, input))
	l := status.Locality
	maps := l.Host + l.Rack + l.Remote
	share := 100 * float64(l.Host) / float64(maps)
	b.figure(fmt.Sprintf("maps on their own host: 6 hosts, 3 replicas, %d blocks", blocks),
		fmt.Sprintf("%.1f%% of %d", share, maps), "≥ 95%", share >= 95)
}

// manyTasks returns a job with n map tasks of one line each.
func (u user) manyTasks(j job, n int) api.Spec {
	path := u.b.path(fmt.Sprint("lines-", n))
	u.b.must(os.WriteFile(path, []byte(strings.Repeat("x\n", n)), 0o666))
	spec := j.spec(newOutput(), u.put(path))
	spec.SplitSize = 2
	return spec
}

func stragglers(b *bench) {
	const (
		workers = 6
		nap     = 0.5 // seconds
	)
	waves := max(b.number(20), 2)
	// Each run has a new cluster, which knows nothing of its workers' speeds.
	run := func(slowdown float64, backups bool) time.Duration {
		scope := b.scope(b.name)
		defer scope.close()
		c := scope.cluster(shape{hosts: workers, slots: 1, folders: true, noWorkers: true})
		for i := range workers {
			dir, length := scope.TempDir(), nap
			if i == 0 {
				length *= slowdown
			}
			b.must(os.WriteFile(filepath.Join(dir, "nap"), fmt.Appendf(nil, "#!/bin/sh\nexec sleep %g\n", length), 0o777))
			c.startWorker(host(i), "PATH="+dir+":"+os.Getenv("PATH"))
		}
		c.awaitWorkers(workers)
		spec := c.manyTasks(streaming("nap && cat", ""), workers*waves)
		spec.NoBackups = !backups
		took, _ := c.post(spec)
		if d := c.digest(spec.Output, false); d.lines != int64(workers*waves) {
			b.Fatalf("%d tasks gave %d lines", workers*waves, d.lines)
		}
		return took.Wall
	}
	label := fmt.Sprintf("%d tasks of %g s, one worker in six ten times slower", workers*waves, nap)
	even := run(1, true)
	b.within(label, run(10, true), "none slow", even, 1.3)
	b.within("the same with `--no-backups`", run(10, false), "none slow", even, noTarget)
}

// behindQueue counts the attempts of a big job that start while a small one
// waits. window is how many tasks of that length a lane of one slot may hold.
func behindQueue(b *bench, length string, j job, window int) {
	const lanes, underWay = 3, 30
	queued := max(b.number(100_000), 5000)
	c := b.cluster(shape{hosts: lanes, slots: 1, folders: true})
	small := c.manyTasks(linecount, 1)
	big := try(c.api.Submit(b.ctx, c.manyTasks(j, queued+2000), ""))
	b.eventually("the big job is under way", func() bool {
		big = try(c.api.Job(b.ctx, big.ID))
		return big.Tasks.Done >= underWay || big.State.Ended()
	})
	submitted := time.Now()
	_, status := c.post(small)
	if waiting := big.Tasks.Total - big.Tasks.Done; waiting < queued {
		b.Fatalf("only %d tasks were queued; the big job is %s %s", waiting, big.State, big.Error)
	}
	try(c.api.Cancel(b.ctx, big.ID))
	ahead := 0
	for page := (api.Page{Limit: 10_000}); ; {
		attempts := try(c.api.Attempts(b.ctx, big.ID, page))
		for _, a := range attempts.Items {
			if a.Started.After(submitted) && a.Started.Before(status.Started) {
				ahead++
			}
		}
		if page.After = attempts.Next; page.After == "" {
			break
		}
	}
	b.figure(fmt.Sprintf("a small job behind %s %s tasks: those that start first", count(queued), length),
		fmt.Sprintf("%d, in %s", ahead, seconds(status.Started.Sub(submitted))),
		fmt.Sprintf("≤ %d (a window of %d in each lane)", lanes*window, window), ahead <= lanes*window)
}

// emptyTasks counts one line in each task. The time is the whole job's.
func emptyTasks(b *bench) {
	n := b.number(10_000)
	c := b.cluster(shape{folders: true})
	spec := c.manyTasks(linecount, n)
	took, status := c.post(spec)
	_, total := b.exec(c.env, b.binary, "fs", "cat", spec.Output+"/part-*")
	if total != fmt.Sprintln(n) || status.Tasks.Done < n {
		b.Fatalf("%d tasks counted %q lines, want %d of each", status.Tasks.Done, total, n)
	}
	rate := float64(n) / took.Wall.Seconds()
	b.figure(count(n)+" empty tasks, JetStream syncing every write", count(int(rate))+" a second", "≥ 1,000", rate >= 1000)
}
