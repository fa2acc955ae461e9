package reader_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/testenv/inputs"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/reader"
	"example.com/drover/runtime/task"
)

func zstded(data string) string {
	w, _ := zstd.NewWriter(nil)
	return string(w.EncodeAll([]byte(data), nil))
}

// bzipped is "bz\n".
const bzipped = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x72\x90\xa0\x23\x00\x00\x00\xc1\x80\x00\x10\x10\x00\x00\x10\x20\x00\x21\x98\x19\x84\x61\x77\x24\x53\x85\x09\x07\x29\x0a\x02\x30"

func TestLinesAtEverySplitAndBlockSize(t *testing.T) {
	list, want := map[string]string{}, map[string]string{}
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
		"two.GZ":    {inputs.Gzipped("\xef\xbb\xbfa\r") + inputs.Gzipped("\nb"), "a\nb\n"},
		"le.gz":     {inputs.Gzipped("\xff\xfea\x00"), "a\n"},
		"empty.gz":  {"", ""},
		"hollow.gz": {inputs.Gzipped(""), ""},
		"two.zst":   {zstded("a\n") + zstded("b\n"), "a\nb\n"},
		"log":       {inputs.Gzipped("a\nb\n") + "\x00\x00\x00", "a\nb\n"},
		"zstd.gz":   {zstded("a\n"), "a\n"},
		"bzip2.csv": {bzipped, "bz\n"},
		"text.gz":   {"a\nb\n", "a\nb\n"},
		"text.xls":  {"PK\tBZh\n", "PK\tBZh\n"},
		"two.bz2":   {bzipped + bzipped, "bz\nbz\n"},
	} {
		if list["in/"+name] = c[0]; c[1] != "" {
			want[name] = c[1]
		}
		counters["input_files"]++
		counters["input_bytes"] += int64(len(c[0]))
		counters["input_lines"] += int64(strings.Count(c[1], "\n"))
	}
	places.Each(t, func(t *testing.T, p *places.Place) {
		blockSizes := []int64{0}
		if p.Root.Kind == files.DFS {
			blockSizes = []int64{1, 2, 3, 4, 5, 6, 7, 8, 9, 0}
		}
		for _, p.BlockSize = range blockSizes {
			p.Write(list)
			l := inputs.List(t, p, "in")
			for _, size := range []int64{1, 2, 3, 4, 5, 6, 7, 8, 9, 1 << 20} {
				splits, _ := inputs.Cut(t, p, l, input.Cut{Size: size})
				if got, counted, err := inputs.ReadAll(t, p, splits, task.Text{}); err != nil || !maps.Equal(got, want) || !maps.Equal(counted, counters) {
					t.Fatalf("blocks of %d, splits of %d: %q, %v, %v", p.BlockSize, size, got, counted, err)
				}
			}
		}
	})
}

func TestEncodings(t *testing.T) {
	p := places.New(t, files.Local, 1)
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
			splits, _ := inputs.Cut(t, p, inputs.List(t, p, "a"), input.Cut{Size: size + 1})
			if got, _, err := inputs.ReadAll(t, p, splits, c.text); got["a"] != c.want || err != nil {
				t.Errorf("%v, size %d: %q, %v", c.text, size+1, got, err)
			}
		}
	}
	if err := input.CheckText(task.Text{Encoding: "klingon"}); !files.IsRefusal(err) {
		t.Error(err)
	}
}

func TestDamagedArchivesAreNamed(t *testing.T) {
	p := places.New(t, files.Local, 1)
	text := strings.Repeat("some line\n", 100)
	for name, good := range map[string]string{"a.gz": inputs.Gzipped(text), "a.zst": zstded(text), "a.bz2": bzipped} {
		bad := []string{good + "trailing bytes", good[:len(good)-3] + "xxx", "x" + good[1:], "\x00\x00\x00\x00" + good[4:], good[2:]}
		for n := 1; n < len(good); n++ {
			bad = append(bad, good[:n])
		}
		for _, data := range bad {
			p.Write(map[string]string{name: data})
			splits, _ := inputs.Cut(t, p, inputs.List(t, p, name), input.Cut{Size: 1})
			if _, _, err := inputs.ReadAll(t, p, splits, task.Text{}); !mr.IsFatal(err) || !strings.Contains(err.Error(), p.URL(name)) {
				t.Errorf("%s as %.20q (%d bytes): %v", name, data, len(data), err)
			}
		}
	}
}

func TestRejectsHaveLineNumbers(t *testing.T) {
	p := places.New(t, files.DFS, 1)
	p.BlockSize = 1
	p.Write(map[string]string{"n": "\xef\xbb\xbf1\r\n\r22\nx\xff\n3\n\n\n\n\n\n"})
	splits, _ := inputs.Cut(t, p, inputs.List(t, p, "n"), input.Cut{Size: 1})
	whole, _ := inputs.Cut(t, p, inputs.List(t, p, "n"), input.Cut{Read: mr.Read{LinesPerSplit: 2}})
	for _, splits := range [][]input.Planned{splits, whole} {
		for limit, wantErr := range []string{"dfs:///place/n line 4: no number", "<nil>"} {
			var listed string
			var failure error
			numbering := reader.Numbering{}
			for _, s := range splits {
				r := inputs.Open(t, p, s, task.Stage{MaxRejects: int64(limit)})
				failure = cmp.Or(failure, inputs.EachChunk(r, func(piece int, _ mr.Source, c mr.Chunk) error {
					if head, err := r.Head(4); !strings.HasPrefix(string(head), "1\n\n22\n") {
						t.Fatalf("the head is %q, %v", head, err)
					}
					if i := bytes.IndexByte(c.Data, 'x'); i >= 0 {
						return r.Reject(piece, c.Line+int64(bytes.Count(c.Data[:i], []byte("\n"))), c.Data[i:i+2], "no number")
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

func TestAScanSeesOnlyFollowedPieces(t *testing.T) {
	p := places.New(t, files.Local, 1)
	p.Write(map[string]string{"in/a": "1\n2\n3\n", "in/b": "4\n"})
	splits, _ := inputs.Cut(t, p, inputs.List(t, p, "in"), input.Cut{Size: 2, Read: mr.Read{Scan: true}})
	var got string
	for _, s := range splits {
		r := inputs.Open(t, p, s, task.Stage{})
		p.Must(inputs.EachChunk(r, func(int, mr.Source, mr.Chunk) error { return r.Transition([]uint8{1, 0}) }))
		result, _ := r.Result()
		got += fmt.Sprintln(s.Scan, s.Continues, result.Transitions, result.Counters)
	}
	if want := "true [false] [[1 0]] map[]\ntrue [true] [[1 0]] map[]\nfalse [true] [[]] map[]\nfalse [false] [[]] map[]\n"; got != want {
		t.Error(got)
	}
}

// Whatever the cut, a tail is whole lines, and the last of its piece.
func TestTailEndsThePiece(t *testing.T) {
	p := places.New(t, files.Local, 1)
	const text = "\xef\xbb\xbfa\r\nbbb\rcc\n\ndddd\r\ne"
	p.Write(map[string]string{"n": text})
	for size := 1; size <= len(text); size++ {
		splits, _ := inputs.Cut(t, p, inputs.List(t, p, "n"), input.Cut{Size: int64(size)})
		for _, s := range splits {
			r, lines := inputs.Open(t, p, s, task.Stage{}), ""
			if err := inputs.EachChunk(r, func(_ int, _ mr.Source, c mr.Chunk) error { lines += string(c.Data); return nil }); err != nil {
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
