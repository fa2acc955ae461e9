package reader_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/testenv/inputs"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/reader"
	"example.com/drover/runtime/task"
)

// rejectFirst reads a split of numbered lines, and rejects the first of each chunk.
func rejectFirst(t *testing.T, p *places.Place, s input.Planned, stop bool) reader.Result {
	r := inputs.Open(t, p, s, task.Stage{MaxRejects: 100})
	p.Must(inputs.EachChunk(r, func(piece int, _ mr.Source, c mr.Chunk) error {
		if err := r.Reject(piece, c.Line, c.Data[:9], `,"line":1,"after_byte":1`); err != nil || !stop {
			return err
		}
		return io.EOF
	}))
	result, err := r.Result()
	p.Must(err)
	return result
}

// checkNumbers returns how many of a task's rejects have their line's number in the file.
func checkNumbers(t *testing.T, n *reader.Numbering, result reader.Result) (numbered int) {
	t.Helper()
	if n.Add(result.Span); result.Rejected == 0 {
		return 0
	}
	first, err := n.First(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(result.Rejects) {
		var r output.Reject
		if err := json.Unmarshal(output.Renumber(line, first), &r); err != nil {
			t.Fatal(err)
		}
		if want, _ := strconv.ParseInt(*r.Record, 10, 64); (r.AfterByte+9)/10+r.Line != want || r.Reason != `,"line":1,"after_byte":1` {
			t.Fatalf("line %d is listed as %+v", want, r)
		}
		if r.AfterByte == 0 {
			numbered++
		}
	}
	return numbered
}

func TestRejectsCostNoMoreReading(t *testing.T) {
	p := places.New(t, files.S3, 1)
	text := inputs.Numbered(300_000)
	p.Write(map[string]string{"n": text})
	splits, _ := inputs.Cut(t, p, inputs.List(t, p, "n"), input.Cut{Size: int64(len(text) / 30)})
	m := inputs.Metered(p)
	_, _, err := inputs.ReadAll(t, p, splits, task.Text{})
	p.Must(err)
	plain, n, found := m.Bytes.Swap(0), &reader.Numbering{Access: p.Access, Recount: true}, 0
	for _, s := range splits {
		found += checkNumbers(t, n, rejectFirst(t, p, s, false))
	}
	if read := m.Bytes.Load(); found != 30 || read != plain || plain > int64(len(text))*11/10 {
		t.Errorf("%d rejects cost %d bytes of a file of %d, and none cost %d", found, read, len(text), plain)
	}
	// At worst no task counts its lines.
	var results []reader.Result
	for _, s := range splits {
		results = append(results, rejectFirst(t, p, s, true))
	}
	m.Bytes.Store(0)
	for _, result := range results {
		found += checkNumbers(t, n, result)
	}
	if read := m.Bytes.Load(); found != 60 || read > plain {
		t.Errorf("%d rejects cost %d bytes more, where a reading is %d", found, read, plain)
	}
}

// Tasks may have no result, or stop early; a file may be read twice.
func TestNumbersSurviveGaps(t *testing.T) {
	p := places.New(t, files.DFS, 1)
	p.BlockSize = 23
	p.Write(map[string]string{"a": inputs.Numbered(50), "b": inputs.Numbered(40), "c": inputs.Numbered(1)})
	l, random := inputs.List(t, p, "a", "a", "c", "b"), rand.New(rand.NewPCG(1, 2))
	for range 12 {
		splits, _ := inputs.Cut(t, p, l, input.Cut{Size: 4 + random.Int64N(20)})
		exact, quick := &reader.Numbering{Access: p.Access, Recount: true}, &reader.Numbering{}
		for _, s := range splits {
			if random.IntN(4) == 0 {
				continue
			}
			result := rejectFirst(t, p, s, random.IntN(4) == 0)
			if checkNumbers(t, quick, result); int64(checkNumbers(t, exact, result)) != result.Rejected {
				t.Fatalf("no number for %s", result.Rejects)
			}
		}
	}
}

func TestTasksThatFailTogetherShareOneReading(t *testing.T) {
	p := places.New(t, files.S3, 1)
	text := inputs.Numbered(1_000_000)
	p.Write(map[string]string{"n": text})
	splits, _ := inputs.Cut(t, p, inputs.List(t, p, "n"), input.Cut{Size: int64(len(text)/8 + 3)})
	m, tallies := inputs.Metered(p), &reader.Tallies{}
	var tasks sync.WaitGroup
	for _, s := range slices.Backward(splits) {
		r := inputs.Open(t, p, s, task.Stage{})
		r.Tallies = tallies
		tasks.Go(func() {
			defer r.Close()
			source, _ := r.NextPiece()
			if got, want := r.Position(0, 2), fmt.Sprintf("%s line %d", source.Path, (source.Offset+9)/10+3); got != want {
				t.Errorf("%s, not %s", got, want)
			}
		})
	}
	if tasks.Wait(); m.Bytes.Load() > int64(len(text))*11/10 {
		t.Errorf("%d bytes were read of a file of %d", m.Bytes.Load(), len(text))
	}
}
