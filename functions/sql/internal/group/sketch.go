package group

import (
	"encoding/binary"
	"math"
	"math/rand"

	"github.com/axiomhq/hyperloglog"
	"github.com/caio/go-tdigest/v4"

	"example.com/drover/functions/table/column"
)

// sketches holds a small summary of each group's values, which is saved as bytes.
type sketches[S any] struct {
	groups []*S
	size   int64

	create  func() *S
	words   func(*column.Vector) []uint64
	insert  func(s *S, word uint64)
	encode  func(*S) []byte
	combine func(s *S, encoded []byte)
	most    int64 // bytes of one
}

func (s *sketches[S]) types() []column.Type { return []column.Type{blob} }

// bytes takes a sketch to grow with its values, up to its limit.
func (s *sketches[S]) bytes() int64 {
	const empty = 256
	return min(s.size, s.most*int64(len(s.groups))) + empty*int64(cap(s.groups))
}

func (s *sketches[S]) resize(n int) {
	if s.groups = resized(s.groups, n); n == 0 {
		s.size = 0
	}
}

func (s *sketches[S]) of(id int32) *S {
	if s.groups[id] == nil {
		s.groups[id] = s.create()
	}
	return s.groups[id]
}

func (s *sketches[S]) add(ids []int32, args []*column.Vector) {
	s.size += 16 * int64(len(ids))
	for i, word := range s.words(args[0]) {
		if ids[i] != 0 {
			s.insert(s.of(ids[i]), word)
		}
	}
}

func (s *sketches[S]) merge(ids []int32, saved []*column.Vector) {
	for i, id := range ids {
		if encoded := saved[0].Text(i); id != 0 && encoded != "" {
			s.size += 4 * int64(len(encoded))
			s.combine(s.of(id), []byte(encoded))
		}
	}
}

func (s *sketches[S]) save(from, to int, saved []*column.Vector) {
	saved[0].Reset(blob, column.Texts, to-from)
	for i, sketch := range s.groups[from:to] {
		if saved[0].Texts[i] = ""; sketch != nil {
			saved[0].Texts[i] = column.Borrow(s.encode(sketch))
		}
	}
}

// must is for errors that only bytes from elsewhere could cause.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func makeApproxDistinct(m *maker) result {
	var hasher column.Hasher
	s := need(m, "hyperloglog", m.Args, m.Args, &sketches[hyperloglog.Sketch]{
		create: hyperloglog.New, insert: (*hyperloglog.Sketch).InsertHash, most: 32 << 10,
		words: func(v *column.Vector) []uint64 { return hasher.Hash([]*column.Vector{v}, v.Len()) },
		encode: func(s *hyperloglog.Sketch) []byte {
			s.Estimate() // which puts what it has set aside in order, so that equal sketches give equal bytes
			encoded, err := s.MarshalBinary()
			must(err)
			return encoded
		},
		combine: func(s *hyperloglog.Sketch, encoded []byte) {
			other := hyperloglog.New()
			must(other.UnmarshalBinary(encoded))
			must(s.Merge(other))
		},
	})
	return eachGroup(func(group int) column.Value {
		if s.groups[group] == nil {
			return column.Value{}
		}
		return column.Value{Int: int64(s.groups[group].Estimate())}
	})
}

func makeApproxQuantile(m *maker) result {
	t, random := m.arg(0), rand.New(rand.NewSource(1))
	var words []uint64
	s := need(m, "t-digest", m.Args, m.Args, &sketches[tdigest.TDigest]{
		most: 32 << 10,
		create: func() *tdigest.TDigest {
			digest, err := tdigest.New(tdigest.RandomNumberGenerator(random))
			must(err)
			return digest
		},
		words: func(v *column.Vector) []uint64 {
			words = column.Resize(words, v.Len())
			for i := range words {
				words[i] = math.Float64bits(v.Value(i).Float + v.Value(i).Digits().Float(0))
			}
			return words
		},
		insert: func(s *tdigest.TDigest, word uint64) {
			if f := math.Float64frombits(word); f-f == 0 { // it has no place for NaN and infinities
				must(s.Add(f))
			}
		},
		encode: func(s *tdigest.TDigest) (encoded []byte) { // its own form rounds to 32 bits
			s.ForEachCentroid(func(mean float64, count uint64) bool {
				encoded = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(encoded, math.Float64bits(mean)), count)
				return true
			})
			return encoded
		},
		combine: func(s *tdigest.TDigest, encoded []byte) {
			for _, i := range random.Perm(len(encoded) / 16) {
				must(s.AddWeighted(math.Float64frombits(binary.LittleEndian.Uint64(encoded[16*i:])), binary.LittleEndian.Uint64(encoded[16*i+8:])))
			}
		},
	})
	return eachGroup(func(group int) column.Value {
		if s.groups[group] == nil || s.groups[group].Count() == 0 {
			return column.NullValue
		}
		return m.atFractions(func(fraction float64, fromTop bool) column.Value {
			if fromTop {
				fraction = 1 - fraction
			}
			f := s.groups[group].Quantile(fraction)
			if t.Storage() == column.Floats {
				return column.Value{Float: f}
			}
			return column.DecimalValue(t, truncated(math.Round(f)))
		})
	})
}
