package text

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"example.com/drover/functions/mr/driver"
	"example.com/drover/runtime/task"
)

func memorySource(data string, text task.Text, trickle bool) *Source {
	return &Source{Name: "memory", Size: int64(len(data)), Text: text, Open: func(offset, length int64) (io.ReadCloser, error) {
		r := io.Reader(strings.NewReader(data[offset : offset+length]))
		if trickle {
			r = iotest.OneByteReader(r)
		}
		return io.NopCloser(r), nil
	}}
}

// plainLines is the reference for text without a UTF-16 mark.
func plainLines(data string, keepCR bool) string {
	data = strings.TrimPrefix(data, "\xef\xbb\xbf")
	if !keepCR {
		data = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(data)
	}
	if data != "" && !strings.HasSuffix(data, "\n") {
		data += "\n"
	}
	return data
}

func drainText(t testing.TB, text *Range, limit int64) string {
	var got strings.Builder
	for {
		chunk, err := text.Read(limit)
		if errors.Is(err, io.EOF) {
			return got.String()
		}
		if err != nil || !bytes.HasSuffix(chunk, []byte("\n")) || cap(chunk)-len(chunk) < driver.ChunkSlack {
			t.Fatalf("a chunk of %d bytes with room for %d: %v", len(chunk), cap(chunk), err)
		}
		got.Write(chunk)
		clear(chunk) // it is the function's to change
	}
}

// checkLines reads data in pieces, and on from each piece to the end.
func checkLines(t testing.TB, data string, size int64, keepCR, trickle bool) {
	t.Helper()
	s, want := memorySource(data, task.Text{KeepCR: keepCR}, trickle), plainLines(data, keepCR)
	for offset := int64(0); offset < s.Size; offset += size {
		text, err := s.Lines(offset, min(size, s.Size-offset))
		if err != nil {
			t.Fatal(err)
		}
		var ok bool
		if want, ok = strings.CutPrefix(want, drainText(t, text, text.End)); !ok || drainText(t, text, NoLimit) != want {
			t.Fatalf("%.80q at size %d: the piece at %d is wrong", data, size, offset)
		}
		text.Close()
	}
	if want != "" {
		t.Fatalf("%.80q at size %d: %.80q was not read", data, size, want)
	}
}

func TestEveryShortTextAtEverySize(t *testing.T) {
	texts := []string{"", "\xef\xbb\xbf"}
	for i := 0; len(texts[i]) < 7; i++ {
		texts = append(texts, texts[i]+"a", texts[i]+"\r", texts[i]+"\n")
	}
	for i, data := range texts {
		for size := range int64(len(data)) {
			checkLines(t, data, size+1, false, i%2 == 0)
			checkLines(t, data, size+1, true, i%2 == 1)
		}
	}
}

func TestLinesAcrossChunks(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 40 {
		var data strings.Builder
		for data.Len() < 3*chunkBytes {
			lengths := []int{0, 100, tailBytes, chunkBytes - data.Len()%chunkBytes, 2 * chunkBytes}
			data.WriteString(strings.Repeat("x", max(lengths[random.IntN(5)]-random.IntN(3), 0)))
			data.WriteString([]string{"\n", "\r", "\r\n", ""}[random.IntN(4)])
		}
		checkLines(t, data.String(), int64(chunkBytes/2*(1+random.IntN(8))+random.IntN(3)-1), random.IntN(4) == 0, false)
	}
	checkLines(t, "a\n"+strings.Repeat("x", 10<<20)+"\nb", 3<<20, false, false)
}

func TestTheLineLimit(t *testing.T) {
	const limit = 3 * chunkBytes
	for _, end := range []string{"", "\n", "\r\n", "\rb"} {
		for n, want := range map[int]error{limit: nil, limit + 1: ErrLongLine, 100 * limit: ErrLongLine} {
			l := newLineReader(io.MultiReader(io.LimitReader(letters{}, int64(n)), strings.NewReader(end)), false)
			l.maxLine = limit
			if _, err := l.next(NoLimit); !errors.Is(err, want) || cap(l.buf) > 2*limit {
				t.Errorf("%d bytes and %q: %v, in a buffer of %d", n, end, err, cap(l.buf))
			}
		}
	}
}

type letters struct{}

func (letters) Read(p []byte) (int, error) { return copy(p, strings.Repeat("x", 4096)), nil }

func FuzzLines(f *testing.F) {
	f.Add("a\r\nb\rc\n\nd", uint8(2), false, true)
	f.Add("\xef\xbb\xbf\n\x00\xff", uint8(0), true, false)
	f.Fuzz(func(t *testing.T, data string, size uint8, keepCR, trickle bool) {
		if len(data) < 500 && !strings.HasPrefix(data, "\xff\xfe") && !strings.HasPrefix(data, "\xfe\xff") {
			checkLines(t, data, int64(size)+1, keepCR, trickle)
		}
	})
}

func BenchmarkLines(b *testing.B) {
	for name, end := range map[string]string{"LF": "\n", "CRLF": "\r\n", "CR": "\r"} {
		b.Run(name, func(b *testing.B) {
			s := memorySource(strings.Repeat(strings.Repeat("x", 60)+end, 1<<18), task.Text{}, false)
			b.SetBytes(s.Size)
			for b.Loop() {
				text, err := s.Lines(0, s.Size)
				for chunk := []byte(nil); err == nil; CountLines(chunk) {
					chunk, err = text.Read(text.End)
				}
				text.Close()
			}
		})
	}
}

func TestLongLinesAreDecodedAndGivenUp(t *testing.T) {
	const pairs = 5 << 20 // an odd start puts characters across the decoder's steps
	long := "x" + strings.Repeat("\x82\xa0", pairs)
	s := memorySource("a\r\n"+long+"\r\nb\n"+long, task.Text{Encoding: "shift_jis"}, false)
	lines, err := s.Lines(0, s.Size)
	if err != nil {
		t.Fatal(err)
	}
	defer lines.Close()
	most := 0
	lines.Admit = func(bytes int) error { most = max(most, bytes); return nil }
	got, err := io.ReadAll(lines.Stream())
	long = "x" + strings.Repeat("あ", pairs)
	if err != nil || string(got) != "a\n"+long+"\nb\n"+long+"\n" || most < 2*pairs-chunkBytes || lines.long.Long() {
		t.Errorf("%d bytes and %v; it asked for %d, and still holds the line: %v", len(got), err, most, lines.long.Long())
	}
}
