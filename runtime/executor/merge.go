package executor

import (
	"bytes"
	"io"
	"math"
	"math/bits"
	"slices"

	"example.com/drover/runtime/executor/internal/memory"
)

const (
	// memoryPerRun is the budget that allows one more open run. It is many
	// times the run's buffers, here and in the host.
	memoryPerRun       = 1 << 20
	minFanIn, maxFanIn = 4, 256
)

// A merger merges runs with a loser tree. Of equal keys, the earlier run's
// comes first. Failures are left with the engine.
type merger struct {
	engine  *engine
	readers []*runReader
	// tree[0] is the winner. Each other node i holds the loser of the match
	// between the winners below it, at 2i and 2i+1; reader r is leaf len+r.
	tree    []contender
	common  []byte // the start of all the keys so far, which prefixes leave out
	started bool
	spills  *spillFile // of earlier passes
}

type contender struct {
	prefix uint64 // of the reader's key, which settles most matches
	reader int
}

// merge returns the records of all the runs. If there are too many to open at
// once, it first merges neighbours on disk, no more of them than it must.
func (e *engine) merge(runs []run) *merger {
	spills := &spillFile{engine: e}
	fanIn := min(max(int(e.Info.Memory/memoryPerRun), minFanIn), maxFanIn)
	for at := 0; ; {
		n := len(runs)
		if n > fanIn {
			n = min(fanIn, n-fanIn+1)
		}
		if at+n > len(runs) {
			at = 0
		}
		m := e.openMerger(runs[at : at+n])
		switch {
		case e.err() != nil || len(m.readers) == len(runs):
			m.spills = spills
			return m
		case len(m.readers) < n:
			fanIn = len(m.readers)
			m.close()
			continue
		}
		merged := spills.add(func(out *output) {
			largest := 0
			for _, r := range m.readers {
				largest = max(largest, r.largest)
			}
			out.startRun(largest)
			out.putRecords(m)
		})
		runs = slices.Replace(runs, at, at+n, spills.run(merged))
		at++
	}
}

// openMerger opens as many of the runs as their largest records allow, and at
// least two.
func (e *engine) openMerger(runs []run) *merger {
	m := &merger{engine: e}
	e.track(m)
	queue := e.queue(len(runs), func(i int) (io.ReadCloser, error) { return runs[i]() })
	queue.ahead = len(runs) // they are all to be open at once
	defer queue.close()
	room := int(e.Info.Memory / 8)
	for range runs {
		if e.err() != nil {
			break
		}
		r, err := openRun(queue.next)
		if err != nil {
			e.fail(err)
			break
		}
		if room -= r.largest; room < 0 && len(m.readers) >= 2 {
			r.close()
			break
		}
		m.readers = append(m.readers, r)
	}
	return m
}

func (m *merger) Err() error { return m.engine.err() }

func (m *merger) Next() (key, value []byte, ok bool) {
	if len(m.readers) == 0 || m.engine.failure.Load() != nil {
		m.close()
		return nil, nil, false
	}
	if m.started {
		m.replay(m.advance(m.tree[0].reader))
	} else {
		m.start()
	}
	r := m.readers[m.tree[0].reader]
	if r.ended || m.engine.failure.Load() != nil {
		m.close()
		return nil, nil, false
	}
	return r.key, r.value, true
}

// maxCommon bounds the copy that a merger keeps.
const maxCommon = 1 << 10

func (m *merger) start() {
	m.started, m.tree = true, make([]contender, len(m.readers))
	for _, r := range m.readers {
		if err := r.next(); err != nil {
			m.engine.fail(err)
		}
		if r.ended {
			continue
		} else if m.common == nil {
			m.common = append([]byte{}, r.key[:min(len(r.key), maxCommon)]...)
		}
		m.common = m.common[:mismatch(m.common, r.key)]
	}
	m.tree[0] = m.play(1)
}

func (m *merger) advance(reader int) contender {
	r := m.readers[reader]
	if err := r.next(); err != nil {
		m.engine.fail(err)
		r.ended = true
	}
	if len(m.common) > 0 && !r.ended && !bytes.HasPrefix(r.key, m.common) {
		m.common = m.common[:mismatch(m.common, r.key)]
		for i, c := range m.tree {
			m.tree[i] = m.contender(c.reader)
		}
	}
	return m.contender(reader)
}

func (m *merger) contender(reader int) contender {
	if r := m.readers[reader]; !r.ended {
		return contender{memory.Prefix(r.key[len(m.common):]), reader}
	}
	return contender{math.MaxUint64, reader}
}

// play fills the tree below a node with the first records, and returns the winner.
func (m *merger) play(node int) contender {
	if node >= len(m.tree) {
		return m.contender(node - len(m.tree))
	}
	a, b := m.play(2*node), m.play(2*node+1)
	if b.prefix < a.prefix || b.prefix == a.prefix && m.before(b.reader, a.reader) {
		a, b = b, a
	}
	m.tree[node] = b
	return a
}

// replay plays the matches from a reader's leaf to the root.
func (m *merger) replay(c contender) {
	tree := m.tree
	for node := (len(tree) + c.reader) / 2; node > 0; node /= 2 {
		other := tree[node]
		// Who wins is a coin toss, so it is kept as a mask and not branched on.
		_, swap := bits.Sub64(other.prefix, c.prefix, 0)
		if other.prefix == c.prefix && m.before(other.reader, c.reader) {
			swap = 1
		}
		prefixes, readers := (other.prefix^c.prefix)&-swap, (other.reader^c.reader)&-int(swap)
		tree[node] = contender{other.prefix ^ prefixes, other.reader ^ readers}
		c = contender{c.prefix ^ prefixes, c.reader ^ readers}
	}
	tree[0] = c
}

func (m *merger) before(i, j int) bool {
	a, b := m.readers[i], m.readers[j]
	if a.ended || b.ended {
		return b.ended
	}
	order := bytes.Compare(a.key, b.key)
	return order < 0 || order == 0 && i < j
}

func (m *merger) close() {
	for _, r := range m.readers {
		r.close()
	}
	m.readers = nil
	if m.spills != nil {
		m.spills.close()
	}
	m.engine.forget(m)
}
