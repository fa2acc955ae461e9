package main

import (
	"fmt"
	"time"
)

// upkeepAfar times the same upkeep with one worker and with four. Its blocks are
// small, so that round trips bound it, and not the cores that the hosts share here.
func upkeepAfar(b *bench) {
	const hosts, block, full = 4, 16 * kib, 64 * mib
	c := b.cluster(shape{hosts: hosts, slots: 1, far: true, noWorkers: true, env: []string{
		"DROVER_REPLICAS=1", fmt.Sprint("DROVER_BLOCK_SIZE=", block), "DROVER_REPAIR_AFTER=1h",
	}})
	input := b.input(records, full)
	location := c.put(input)
	times := func(workers int) (check, copying time.Duration) {
		for len(c.workers) < workers {
			c.startWorker(host(len(c.workers)))
		}
		c.awaitWorkers(workers)
		c.run("fs", "setrep", "1", location)
		c.network.setDelay(b.delay)
		defer c.network.setDelay(0)
		return c.run("fs", "fsck").Wall, c.run("fs", "setrep", "2", location).Wall
	}
	slowCheck, slowCopy := times(1)
	check, copying := times(hosts)
	b.must(c.digest(location, false).differs(b.digest(input, false), false))
	b.faster(fmt.Sprintf("`fs fsck` of %s blocks, by four workers", count(int(b.bytes(full)/block))), check, "one worker", slowCheck, noTarget)
	b.faster("the same: `fs setrep` from 1 to 2", copying, "one worker", slowCopy, noTarget)
}
