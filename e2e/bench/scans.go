package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/e2e/internal/scans"
	"example.com/drover/infra/testenv"
)

// clippings returns a folder of small scans.
func (b *bench) clippings(n int) string {
	return b.kept(fmt.Sprint("clippings-", n), func(dir string) { b.must(scans.Small(dir, n)) })
}

// convertAll runs tiff2pdf, which must make a number of documents.
func (u user) convertAll(documents int, input, output string, flags ...string) cost {
	args := append([]string{u.b.binary}, tiff2pdf.args(output, input)...)
	c, printed := u.b.exec(u.env, append(append(args, "--json"), flags...)...)
	var status api.Job
	u.b.must(json.Unmarshal([]byte(printed), &status))
	if made := status.Counters["documents"]; made != int64(documents) {
		u.b.Fatalf("%d PDFs were made of %s, not %d", made, input, documents)
	}
	return c
}

// processorTime returns how much a running process has used.
func (b *bench) processorTime(p *testenv.Process) (total time.Duration) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Pid()))
	if err != nil {
		testenv.Missing(b, "/proc")
	}
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')'):]))
	for _, ticks := range fields[12:14] { // in user and in system mode
		total += time.Duration(try(strconv.Atoi(ticks))) * tick
	}
	return total
}

func coordinatorsShare(b *bench) {
	n, c := b.number(100_000), b.cluster(shape{})
	input := c.put(b.clippings(n))
	used := b.measure(func(int) cost {
		before := b.processorTime(c.coordinator)
		took := c.convertAll(n, input, newOutput())
		return cost{Wall: took.Wall, CPU: b.processorTime(c.coordinator) - before}
	})
	each := float64(used.CPU.Microseconds()) / float64(n)
	b.figure(count(n)+" small scans in `dfs://`: the coordinator's processor time for each", fmt.Sprintf("%.1f µs", each), "≤ 10 µs", each <= 10)
}

func millionScans(b *bench) {
	n, c := b.number(1_000_000), b.cluster(shape{})
	input, output := c.put(b.clippings(n)), newOutput()
	first := c.convertAll(n, input, output)
	again := c.convertAll(0, input, output, "--update")
	peak := max(first.Peak, again.Peak)
	for _, p := range append(c.workers, c.coordinator) {
		peak = max(peak, b.peakOf(p))
	}
	label := count(n) + " small scans in `dfs://`, on three hosts"
	b.figure(label+": Drover's largest process", size(peak), "≤ 500 MiB", peak <= 500*mib)
	b.within("the same: `--update` with nothing new", again.Wall, "converting", first.Wall, 0.1)
}

func scansAfar(b *bench) {
	scanned := b.number(20_000)
	s3, n, env := b.farBucket()
	u, input, runs := b.embedded(env...), s3.put(b.clippings(scanned)), 0
	convert := func() cost {
		runs++
		return u.convertAll(scanned, input, fmt.Sprint(bucketURL, "out/", runs))
	}
	near := b.measure(func(int) cost { return convert() })
	n.setDelay(b.delay)
	far := b.measure(func(int) cost { n.forget(); return convert() })
	traffic := n.take()
	n.show(traffic)
	b.within(count(scanned)+" scans from S3 to S3", far.Wall, "no delay", near.Wall, 1.5)
	b.row("the same: requests for each scan", fmt.Sprintf("%.2f", float64(len(traffic.Requests))/float64(scanned)))
}
