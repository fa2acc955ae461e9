package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"example.com/drover/functions/mr"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/location"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/task"
)

func list(t *testing.T, p *places.Place, names ...string) *Listing {
	t.Helper()
	r := Request{Job: fmt.Sprint("job", len(p.Keys(""))), Inputs: slices.Clone(names)} // a new job sees new blocks
	for i, name := range names {
		r.Inputs[i] = p.URL(name)
	}
	l, err := List(t.Context(), p.Access, r)
	p.Must(err)
	var stored Listing
	p.Must(task.Decode(task.Encode(l), &stored))
	return &stored
}

func cut(t *testing.T, p *places.Place, l *Listing, c Cut) (splits []Planned, skipped int64) {
	t.Helper()
	c.Job = "job"
	skipped, err := l.Splits(t.Context(), p.Access, c, func(s Planned) error {
		splits = append(splits, s)
		return nil
	})
	p.Must(err)
	return splits, skipped
}

func open(t *testing.T, p *places.Place, s Planned, stage task.Stage) *Reader {
	t.Helper()
	r, err := Open(t.Context(), Attempt{Access: p.Access, Task: &task.Task{Split: task.Blob{Data: s.Split}, Stage: &stage}, Progress: func() {}})
	p.Must(err)
	return r
}

// eachChunk reads a reader to its end, and closes it.
func eachChunk(r *Reader, fn func(piece int, s mr.Source, c mr.Chunk) error) error {
	defer r.Close()
	for piece := 0; ; piece++ {
		s, err := r.NextPiece()
		if errors.Is(err, io.EOF) {
			return nil
		}
		for err == nil {
			var c mr.Chunk
			if c, err = r.NextChunk(false); err == nil {
				err = fn(piece, s, c)
			}
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
}

// readAll returns the lines of each file, and the counters.
func readAll(t *testing.T, p *places.Place, splits []Planned, text task.Text) (files map[string]string, counters map[string]int64, err error) {
	files, counters = map[string]string{}, map[string]int64{}
	for _, s := range splits {
		r := open(t, p, s, task.Stage{Text: text})
		err = cmp.Or(err, eachChunk(r, func(_ int, s mr.Source, c mr.Chunk) error {
			files[s.Path[strings.LastIndexByte(s.Path, '/')+1:]] += string(c.Data)
			return nil
		}))
		result, _ := r.Result()
		for name, n := range result.Counters {
			counters[name] += n
		}
	}
	return files, counters, err
}

func gzipped(data string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, data)
	_ = w.Close()
	return out.String()
}

func zstded(data string) string {
	w, _ := zstd.NewWriter(nil)
	return string(w.EncodeAll([]byte(data), nil))
}

// bzipped is "bz\n".
const bzipped = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x72\x90\xa0\x23\x00\x00\x00\xc1\x80\x00\x10\x10\x00\x00\x10\x20\x00\x21\x98\x19\x84\x61\x77\x24\x53\x85\x09\x07\x29\x0a\x02\x30"

func TestLinesAtEverySplitAndBlockSize(t *testing.T) {
	files, want := map[string]string{}, map[string]string{}
	counters := map[string]int64{}
	for name, c := range map[string][2]string{
		"lf":        {"aa\nbbb\nc\n", "aa\nbbb\nc\n"},
		"crlf":      {"a\r\nb\r\nc\r\n", "a\nb\nc\n"},
		"cr":        {"a\rb\r", "a\nb\n"},
		"unended":   {"\n\x00\xff", "\n\x00\xff\n"},
		"empty":     {"", ""},
		"bom":       {"\xef\xbb\xbfa\nb\n", "a\nb\n"},
		"le":        {"\xff\xfe\n\x01\r\x00\n\x00\xe9\x00", "Ċ\né\n"},
		"be":        {"\xfe\xff\x00a\x00\n\x00b", "a\nb\n"},
		"two.GZ":    {gzipped("\xef\xbb\xbfa\r") + gzipped("\nb"), "a\nb\n"},
		"le.gz":     {gzipped("\xff\xfea\x00"), "a\n"},
		"empty.gz":  {"", ""},
		"hollow.gz": {gzipped(""), ""},
		"two.zst":   {zstded("a\n") + zstded("b\n"), "a\nb\n"},
		"log":       {gzipped("a\nb\n") + "\x00\x00\x00", "a\nb\n"},
		"zstd.gz":   {zstded("a\n"), "a\n"},
		"bzip2.csv": {bzipped, "bz\n"},
		"text.gz":   {"a\nb\n", "a\nb\n"},
		"text.xls":  {"PK\tBZh\n", "PK\tBZh\n"},
		"two.bz2":   {bzipped + bzipped, "bz\nbz\n"},
	} {
		if files["in/"+name] = c[0]; c[1] != "" {
			want[name] = c[1]
		}
		counters["input_files"]++
		counters["input_bytes"] += int64(len(c[0]))
		counters["input_lines"] += int64(strings.Count(c[1], "\n"))
	}
	places.Each(t, func(t *testing.T, p *places.Place) {
		blockSizes := []int64{0}
		if p.Root.Kind == location.DFS {
			blockSizes = []int64{1, 2, 3, 4, 5, 6, 7, 8, 9, 0}
		}
		for _, p.BlockSize = range blockSizes {
			p.Write(files)
			l := list(t, p, "in")
			for _, size := range []int64{1, 2, 3, 4, 5, 6, 7, 8, 9, 1 << 20} {
				splits, _ := cut(t, p, l, Cut{Size: size})
				if got, counted, err := readAll(t, p, splits, task.Text{}); err != nil || !maps.Equal(got, want) || !maps.Equal(counted, counters) {
					t.Fatalf("blocks of %d, splits of %d: %q, %v, %v", p.BlockSize, size, got, counted, err)
				}
			}
		}
	})
}

func TestEncodings(t *testing.T) {
	p := places.New(t, location.Local, 1)
	for _, c := range []struct {
		text       task.Text
		data, want string
	}{
		{task.Text{Encoding: "Latin-1"}, "caf\xe9\r\n\x80\x80", "café\n€€\n"},
		{task.Text{Encoding: "latin1"}, "\xef\xbb\xbfé\né", "é\né\n"},
		{task.Text{Encoding: "shift_jis"}, "\x95\x5c\n\xb1\n", "表\nｱ\n"},
		{task.Text{Encoding: "utf-16be"}, "\x01\n\x00\n\x00b", "Ċ\nb\n"},
		{task.Text{Encoding: "UTF-8"}, "\xff\n", "\xff\n"},
		{task.Text{KeepCR: true}, "a\r\nb\rc", "a\r\nb\rc\n"},
	} {
		p.Write(map[string]string{"a": c.data})
		for size := range int64(len(c.data)) {
			splits, _ := cut(t, p, list(t, p, "a"), Cut{Size: size + 1})
			if got, _, err := readAll(t, p, splits, c.text); got["a"] != c.want || err != nil {
				t.Errorf("%v, size %d: %q, %v", c.text, size+1, got, err)
			}
		}
	}
	if err := CheckText(task.Text{Encoding: "klingon"}); !location.IsRefusal(err) {
		t.Error(err)
	}
}

func TestDamagedArchivesAreNamed(t *testing.T) {
	p := places.New(t, location.Local, 1)
	text := strings.Repeat("some line\n", 100)
	for name, good := range map[string]string{"a.gz": gzipped(text), "a.zst": zstded(text), "a.bz2": bzipped} {
		bad := []string{good + "trailing bytes", good[:len(good)-3] + "xxx", "x" + good[1:], "\x00\x00\x00\x00" + good[4:], good[2:]}
		for n := 1; n < len(good); n++ {
			bad = append(bad, good[:n])
		}
		for _, data := range bad {
			p.Write(map[string]string{name: data})
			splits, _ := cut(t, p, list(t, p, name), Cut{Size: 1})
			if _, _, err := readAll(t, p, splits, task.Text{}); !mr.IsFatal(err) || !strings.Contains(err.Error(), p.URL(name)) {
				t.Errorf("%s as %.20q (%d bytes): %v", name, data, len(data), err)
			}
		}
	}
}

func TestRejectsHaveLineNumbers(t *testing.T) {
	p := places.New(t, location.DFS, 1)
	p.BlockSize = 1
	p.Write(map[string]string{"n": "\xef\xbb\xbf1\r\n\r22\nx\xff\n3\n\n\n\n\n\n"})
	splits, _ := cut(t, p, list(t, p, "n"), Cut{Size: 1})
	whole, _ := cut(t, p, list(t, p, "n"), Cut{Read: mr.Read{LinesPerSplit: 2}})
	for _, splits := range [][]Planned{splits, whole} {
		for limit, wantErr := range []string{"dfs:///place/n line 4: no number", "<nil>"} {
			var listed string
			var failure error
			numbering := Numbering{}
			for _, s := range splits {
				r := open(t, p, s, task.Stage{MaxRejects: int64(limit)})
				failure = cmp.Or(failure, eachChunk(r, func(piece int, _ mr.Source, c mr.Chunk) error {
					if head, err := r.Head(4); !strings.HasPrefix(string(head), "1\n\n22\n") {
						t.Fatalf("the head is %q, %v", head, err)
					}
					if i := bytes.IndexByte(c.Data, 'x'); i >= 0 {
						return r.Reject(piece, c.Line+countLines(c.Data[:i]), c.Data[i:i+2], "no number")
					}
					return nil
				}))
				result, _ := r.Result()
				if numbering.Add(result.Span); result.Rejected > 0 {
					first, err := numbering.First(t.Context())
					p.Must(err)
					listed += string(output.Renumber(result.Rejects, first))
				}
			}
			const want = `{"version":1,"file":"dfs:///place/n","line":4,"record":"x\ufffd","record_base64":"eP8=","reason":"no number"}` + "\n"
			if fmt.Sprint(failure) != wantErr || listed != want || failure != nil && !mr.IsFatal(failure) {
				t.Errorf("limit %d: %v, %s", limit, failure, listed)
			}
		}
	}
}

func TestPositionsFarIntoAFile(t *testing.T) {
	r := &Reader{taken: []int{0}, split: split{Pieces: []piece{{File: location.File{At: location.Location{Path: "/a"}}, Offset: 2 << 30}}}}
	if got := r.Position(0, 6); got != "/a line 7 after byte 2147483648" {
		t.Error(got)
	}
}

func TestAScanSeesOnlyFollowedPieces(t *testing.T) {
	p := places.New(t, location.Local, 1)
	p.Write(map[string]string{"in/a": "1\n2\n3\n", "in/b": "4\n"})
	splits, _ := cut(t, p, list(t, p, "in"), Cut{Size: 2, Read: mr.Read{Scan: true}})
	var got string
	for _, s := range splits {
		r := open(t, p, s, task.Stage{})
		p.Must(eachChunk(r, func(int, mr.Source, mr.Chunk) error { return r.Transition([]uint8{1, 0}) }))
		result, _ := r.Result()
		got += fmt.Sprintln(s.Scan, s.Continues, result.Transitions, result.Counters)
	}
	if want := "true [false] [[1 0]] map[]\ntrue [true] [[1 0]] map[]\nfalse [true] [[]] map[]\nfalse [false] [[]] map[]\n"; got != want {
		t.Error(got)
	}
}

// Whatever the cut, a tail is whole lines, and the last of its piece.
func TestTailEndsThePiece(t *testing.T) {
	p := places.New(t, location.Local, 1)
	const text = "\xef\xbb\xbfa\r\nbbb\rcc\n\ndddd\r\ne"
	p.Write(map[string]string{"n": text})
	for size := 1; size <= len(text); size++ {
		splits, _ := cut(t, p, list(t, p, "n"), Cut{Size: int64(size)})
		for _, s := range splits {
			r, lines := open(t, p, s, task.Stage{}), ""
			if err := eachChunk(r, func(_ int, _ mr.Source, c mr.Chunk) error { lines += string(c.Data); return nil }); err != nil {
				t.Fatal(err)
			}
			for n := 1; n <= size; n++ {
				tail, err := r.Tail(n)
				if err != nil || len(tail) > 0 && !strings.HasSuffix("\n"+lines, "\n"+string(tail)) || n == size && string(tail) != lines {
					t.Fatalf("split size %d: the last %d bytes of %q gave %q, %v", size, n, lines, tail, err)
				}
			}
		}
	}
}
