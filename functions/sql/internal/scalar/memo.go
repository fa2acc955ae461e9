package scalar

import (
	"example.com/drover/functions/table/column"
)

// A memo works out a function of one coded column once for each entry of its dictionary.
type memo struct {
	call *invocation

	dict    *column.Dict
	results vector // by code
	done    []bool
	left    int          // entries not done
	coded   *column.Dict // results that are text, once none is left
	arena   column.Arena

	wanted       []int32
	entries, out vector
}

// smallDict is how many entries are always worth working out at once.
const smallDict = 64

func (m *memo) run(v *vector) (*vector, error) {
	// Results that take much room are not kept for rows to come.
	if v.Dict != m.dict || m.left > 0 && m.arena.Bytes() > maxBytes/16 {
		m.start(v)
	}
	if m.left > 0 {
		m.wanted = m.wanted[:0]
		for i, code := range v.Codes {
			if !m.done[code] && !v.IsNull(i) {
				m.done[code], m.wanted = true, append(m.wanted, code)
			}
		}
		if err := m.learn(v.Type); err != nil {
			m.dict = nil
			return nil, err
		}
	}
	out := &m.out
	if m.coded == nil {
		out.Gather(&m.results, v.Codes)
	} else {
		out.Reset(m.results.Type, column.Codes, len(v.Codes))
		out.Dict = m.coded
		if copy(out.Codes, v.Codes); m.results.HasNulls() {
			out.Nulls = column.Resize(out.Nulls, len(v.Codes))
			column.Gather(out.Nulls, m.results.Nulls, v.Codes)
		}
	}
	for i, null := range v.Nulls {
		if null {
			out.SetNull(i)
		}
	}
	if out.Held == column.Wides && out.Type.Kind == tDecimal {
		narrow(out)
	}
	return out, nil
}

// start turns to a new dictionary, and works out all of a small one. If that
// fails, perhaps for an entry that no row has, entries are done as they turn up.
func (m *memo) start(v *vector) {
	size, t := len(v.Dict.Texts), m.call.frame.call.Type
	m.dict, m.left, m.coded = v.Dict, size, nil
	m.results.Reset(t, t.Storage(), size)
	m.arena.Reset()
	if size <= min(max(4*len(v.Codes), smallDict), column.BatchRows) {
		if m.wanted = append(m.wanted[:0], column.All(size)...); m.learn(v.Type) == nil {
			return
		}
	}
	m.done = column.Resize(m.done, size)
	clear(m.done)
}

// learn works out the wanted entries.
func (m *memo) learn(t column.Type) error {
	if len(m.wanted) == 0 {
		return nil
	}
	m.entries.Reset(t, column.Texts, len(m.wanted))
	column.Gather(m.entries.Texts, m.dict.Texts, m.wanted)
	out, err := m.call.run(&m.entries, len(m.wanted))
	if err != nil {
		return err
	}
	if m.results.Held == column.Ints && !out.HasNulls() {
		scatter(m.results.Ints, out.Ints, m.wanted)
	} else {
		for i, code := range m.wanted {
			v := out.Value(i)
			v.Text = m.arena.Keep(v.Text)
			m.results.Set(int(code), v)
		}
	}
	if m.left -= len(m.wanted); m.left == 0 && m.results.Held == column.Texts {
		// The dictionary outlives this memo's use of the memory.
		m.coded, m.results.Texts, m.arena = &column.Dict{Texts: m.results.Texts}, nil, column.Arena{}
	}
	return nil
}
