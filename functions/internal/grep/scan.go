package grep

// probeBytes is how far mayMatch looks, so that all candidates together take
// linear time.
const probeBytes = 32

// matches reports whether a line, with its LF, matches.
func (d *dfa) matches(line []byte) bool {
	s := d.run(line, len(line))
	return s == matched || s == hit
}

// mayMatch reports false if a probe cannot match at the start of text, which
// holds an LF.
func (d *dfa) mayMatch(text []byte) bool {
	s := d.run(text, min(len(text), probeBytes))
	return s != dead && s != initial
}

// run returns the state after n bytes or so, or as soon as the line is settled.
func (d *dfa) run(text []byte, n int) state {
	s := initial
	for at := 0; at < n; {
		next, size := d.rows[s][text[at]], 1
		if next == slow {
			live := [1]state{s}
			d.makeRoom(live[:])
			next, size = d.step(live[0], text[at:])
		}
		if s, at = next, at+size; s <= initial || s == hit {
			break
		}
	}
	return s
}

// scan appends the end of each matching line of data[from:]. One automaton waits
// for each load before it can start the next, so four run at once, each on a
// quarter of the lines.
func (d *dfa) scan(ends []int, data []byte, from int) []int {
	var at, end [4]int
	for lane := range at {
		at[lane] = from
		if from < len(data) {
			from = lineEnd(data, from+(len(data)-1-from)/(len(at)-lane))
		}
		end[lane], d.lanes[lane] = from, d.lanes[lane][:0]
	}
	states := [4]state{initial, initial, initial, initial}
	for {
		// A lane that is done shadows one that is not.
		busy := 0
		for busy < len(at) && at[busy] == end[busy] {
			busy++
		}
		if busy == len(at) {
			break
		}
		var texts [4][]byte
		for lane := range texts {
			source := lane
			if at[lane] == end[lane] {
				source = busy
			}
			texts[lane], states[lane] = data[at[source]:end[source]], states[source]
		}
		n := runLanes(d.rows, &states, &texts)
		d.makeRoom(states[:])
		for lane := busy; lane < len(at); lane++ {
			if at[lane] < end[lane] {
				states[lane], at[lane] = d.stepLane(lane, states[lane], data[:end[lane]], at[lane]+n)
			}
		}
	}
	for _, found := range d.lanes {
		ends = append(ends, found...)
	}
	return ends
}

// stepLane takes one step, and more while the text has runes that runLanes
// would stop at.
func (d *dfa) stepLane(lane int, s state, text []byte, at int) (state, int) {
	const burst = 64 // each step may add a state
	for i := 0; at < len(text) && (i == 0 || i < burst && text[min(at+1, len(text)-1)] >= 0x80); i++ {
		next, size := d.step(s, text[at:])
		if s, at = next, at+size; s == hit {
			s, d.lanes[lane] = initial, append(d.lanes[lane], at)
		}
	}
	return s, at
}

// runLanes advances four states through their texts until one of them needs
// step, and returns how many bytes that was.
func runLanes(rows [][256]state, states *[4]state, texts *[4][]byte) int {
	n := min(len(texts[0]), len(texts[1]), len(texts[2]), len(texts[3]))
	t0, t1, t2, t3 := texts[0][:n], texts[1][:n], texts[2][:n], texts[3][:n]
	s0, s1, s2, s3 := uint(states[0]), uint(states[1]), uint(states[2]), uint(states[3])
	i := 0
	for ; i < n; i++ {
		n0, n1, n2, n3 := uint(rows[s0][t0[i]]), uint(rows[s1][t1[i]]), uint(rows[s2][t2[i]]), uint(rows[s3][t3[i]])
		if n0|n1|n2|n3 >= uint(slow) {
			break
		}
		s0, s1, s2, s3 = n0, n1, n2, n3
	}
	*states = [4]state{state(s0), state(s1), state(s2), state(s3)}
	return i
}
