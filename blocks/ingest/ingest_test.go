package ingest

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/internal/rig"
	"example.com/drover/blocks/namespace"
)

// A meddler lets a test act around each commit that brings files.
type meddler struct {
	dfs.Backend
	around func(apply func() error) error
}

func (m *meddler) Apply(ctx context.Context, c namespace.Change) error {
	if c.Lease == "" || m.around == nil {
		return m.Backend.Apply(ctx, c)
	}
	return m.around(func() error { return m.Backend.Apply(ctx, c) })
}

// newClients returns two clients of one namespace, of which the first is meddled with.
func newClients() (*dfs.Client, *dfs.Client, *meddler) {
	m := &meddler{Backend: namespace.New(new(rig.KV), blocks.NewStores(rig.Sites("a"), blocks.Config{}))}
	return dfs.New(m, ""), dfs.New(m.Backend, ""), m
}

func options(rollSize int64) Options {
	return Options{Folder: "/in", Roll: time.Hour, RollSize: rollSize, Ext: "txt", Say: func(string, ...any) {}, Final: func(error) bool { return false }, Committed: func() {}}
}

// texts returns what the folder's files hold, in the order of their names.
func texts(t *testing.T, c *dfs.Client) (all []string) {
	s := rig.Must(c.Snapshot(t.Context()))
	for e, err := range s.List(t.Context(), rig.Must(s.Stat(t.Context(), "/in")), "") {
		if rig.Check(err); !strings.HasPrefix(e.Name(), ".") {
			all = append(all, string(rig.Must(io.ReadAll(rig.Must(gzip.NewReader(c.Open(t.Context(), e, 0, -1)))))))
		}
	}
	return all
}

// A counter is a source of the numbers below it.
type counter int64

func (counter) Name() string  { return "counter" }
func (counter) Close() []byte { return nil }

func (n counter) Poll(_ context.Context, c *Cursor) error {
	from, err := c.Resume(0, 0, 1000, time.Time{})
	for ; from < int64(n) && err == nil; from++ {
		err = c.Deliver(&Record{Offset: from, Time: time.Unix(1, from), Value: fmt.Append(nil, from)})
	}
	if err == nil {
		return io.EOF
	}
	return err
}

func (n counter) text() (text string) {
	for i := range n {
		text += fmt.Sprintln(i)
	}
	return text
}

func textOf(t *testing.T, text string, header bool) *Text {
	name := filepath.Join(t.TempDir(), "input")
	rig.Check(os.WriteFile(name, []byte(text), 0o600))
	file := rig.Must(os.Open(name))
	t.Cleanup(func() { _ = file.Close() })
	return NewText(file, &Options{Header: header, NoHeader: !header})
}

func TestEachRecordArrivesOnceWhateverBefallsACommit(t *testing.T) {
	const n = counter(60)
	for seed := range uint64(24) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			client, other, m := newClients()
			random, source := rand.New(rand.NewPCG(seed, 0)), Source(n)
			if seed%4 == 0 {
				source = textOf(t, n.text(), false)
			}
			rival := func() {
				if source == n && random.IntN(3) == 0 {
					rig.Must(Run(t.Context(), other, counter(random.IntN(int(n))), options(1000)))
				}
			}
			m.around = func(apply func() error) (err error) {
				rival()
				switch random.IntN(5) {
				case 0:
					return errors.New("the request was lost")
				case 1:
					_, err = apply(), errors.New("the answer was lost")
				default:
					err = apply()
				}
				rival()
				rig.Must(other.Collect(t.Context(), 0))
				return err
			}
			rig.Must(Run(t.Context(), client, source, options(30)))
			if got := strings.Join(texts(t, other), ""); got != n.text() {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestTheEndIsReachedThoughARivalCommitsLess(t *testing.T) {
	client, other, m := newClients()
	m.around = func(apply func() error) error {
		rig.Must(Run(t.Context(), other, counter(2), options(1000)))
		return apply()
	}
	rig.Must(Run(t.Context(), client, counter(4), options(1000)))
	if got := texts(t, other); !slices.Equal(got, []string{"0\n1\n", "2\n3\n"}) {
		t.Errorf("got %q", got)
	}
}

// A trigger would take a file that is written again for a new one.
func TestALostAnswerWritesNoFileAgain(t *testing.T) {
	client, other, m := newClients()
	m.around = func(apply func() error) error {
		m.around = nil
		rig.Check(apply())
		rig.Check(other.Commit(t.Context(), namespace.Move("/in", "/taken", false), namespace.Mkdir("/in")))
		return errors.New("the answer was lost")
	}
	if sum := rig.Must(Run(t.Context(), client, textOf(t, "a\n", false), options(1000))); sum.Records != 1 || len(texts(t, other)) > 0 {
		t.Errorf("%+v, and %q", sum, texts(t, other))
	}
}

func TestAFolderThatIsMovedAwayRepeatsNothing(t *testing.T) {
	client, other, _ := newClients()
	o, moved := options(4), false
	o.Committed = func() {
		if !moved {
			rig.Check(other.Commit(t.Context(), namespace.Move("/in", "/old", false)))
		}
		moved = true
	}
	rig.Must(Run(t.Context(), client, counter(4), o))
	if got := texts(t, other); !slices.Equal(got, []string{"2\n3\n"}) {
		t.Errorf("got %q", got)
	}
}

func TestPositionOfVersionOne(t *testing.T) {
	const golden = `{"version":1,"id":"x","file":"29990101T000000.000Z-abcdefgh","partitions":{"0":{"next":2,"last":1,"time":1000000001}}}` + "\n"
	if got := (position{1, "x", "29990101T000000.000Z-abcdefgh", map[int32]mark{0: {2, 1, 1000000001}}}).encode(); string(got) != golden {
		t.Errorf("got %s", got)
	}
	for stored, refusal := range map[string]string{
		golden: "", `{"version":2,"partitions":[]}`: "needs a newer Drover", "notes": "is not the position",
		strings.Replace(golden, "1000000001", "7", 1): "is not the record that was read",
	} {
		client, _, _ := newClients()
		rig.Check(client.Publish(t.Context(), "", []dfs.Content{{Path: "/in/.ingest-counter", Data: []byte(stored)}}))
		if _, err := Run(t.Context(), client, counter(3), options(1000)); refusal != "" {
			if err == nil || !strings.Contains(err.Error(), refusal) {
				t.Errorf("%s: %v", stored, err)
			}
			continue
		}
		// The next name follows the last, though the clock is behind it.
		p := rig.Must((&folder{client: client, path: "/in", source: "counter"}).load(t.Context()))
		if got := texts(t, client); !slices.Equal(got, []string{"2\n"}) || !strings.HasPrefix(p.File, "29990101T000000.001Z-") {
			t.Errorf("got %q in %s", got, p.File)
		}
	}
}

func TestWhereStandardInputIsCut(t *testing.T) {
	for _, c := range []struct {
		header bool
		input  string
		want   []string
	}{
		{false, "", nil},
		{false, "\ufeffa\r\n\n\"b\x00\xff\n{\nc", []string{"a\r\n", "\n", "\"b\x00\xff\n", "{\n", "c\n"}},
		{false, "[INFO] {\nb\n", []string{"[INFO] {\n", "b\n"}},
		{false, "{\"a\":\n\"\\\"}\"\n}\n[\n1]\n", []string{"{\"a\":\n\"\\\"}\"\n}\n", "[\n1]\n"}},
		{false, "{}\n{\"cut\n{\r\n}\r\n", []string{"{}\n", "{\"cut\n", "{\r\n}\r\n"}},
		{true, "h\n", nil},
		{true, "\"h\ni\",j\r\n5\" nail,\"a\"\"\r\nb\"\r\n1,2", []string{"\"h\ni\",j\r\n5\" nail,\"a\"\"\r\nb\"\r\n", "\"h\ni\",j\r\n1,2\n"}},
		{true, "Sales,\n,\nid,n\n1,2\n3,4\n", []string{"Sales,\n,\nid,n\n1,2\n", "Sales,\n,\nid,n\n3,4\n"}},
		{true, "h\r1\r2\r", []string{"h\r1\r", "h\r2\r"}},
		{true, "sep=;\n\nh\n1\n2\n", []string{"sep=;\n\nh\n1\n", "sep=;\n\nh\n2\n"}},
	} {
		client, _, _ := newClients()
		o := options(1)
		o.Header = c.header
		rig.Must(Run(t.Context(), client, textOf(t, c.input, c.header), o))
		if got := texts(t, client); !slices.Equal(got, c.want) {
			t.Errorf("%q gave %q", c.input, got)
		}
	}
}

func TestStandardInputThatIsRefused(t *testing.T) {
	longest := strings.Repeat("x", MaxRecord)
	for _, c := range []struct{ input, why, kept string }{
		{"\x1f\x8b\x08\x00", "is gzip", ""},
		{"\xff\xfea\x00\n\x00", "UTF-16", ""},
		{longest + "\r\n" + longest + "x\n", "record 2 of standard input is larger than 32 MiB", longest + "\r\n"},
	} {
		client, _, _ := newClients()
		_, err := Run(t.Context(), client, textOf(t, c.input, false), options(1<<30))
		if got := strings.Join(texts(t, client), ""); err == nil || !strings.Contains(err.Error(), c.why) || got != c.kept {
			t.Errorf("%.20q: kept %d bytes: %v", c.input, len(got), err)
		}
	}
}

// Records end in the same places, however the reads fall.
func FuzzSplitters(f *testing.F) {
	f.Add([]byte("a,\"b\"\"\r\n\"\r\nc\rd\n"), uint8(0))
	f.Add([]byte("{\"a\\\"\n\":[\n]}\n}\n"), uint8(2))
	f.Fuzz(func(t *testing.T, data []byte, step uint8) {
		ends := func(s splitter, step int) (all []int) {
			for start, have := 0, 0; have < len(data); {
				have = min(have+step, len(data))
				for n := s.next(data[start:have]); n > 0; n = s.next(data[start:have]) {
					if start += n; !bytes.ContainsAny(data[start-1:start], "\r\n") {
						t.Fatalf("%T cuts %q at %d", s, data, start)
					}
					all = append(all, start)
				}
			}
			return all
		}
		for _, s := range [][2]splitter{{new(lineEnds), new(lineEnds)}, {new(rowEnds), new(rowEnds)}, {new(valueEnds), new(valueEnds)}} {
			if whole, pieces := ends(s[0], len(data)), ends(s[1], int(step)+1); !slices.Equal(whole, pieces) {
				t.Errorf("%T cuts %q at %v, or at %v", s[0], data, whole, pieces)
			}
		}
	})
}

func TestHeadingsAreNoticed(t *testing.T) {
	for text, want := range map[string]bool{
		"id,Unit price\r\n1,2\r\n": true, "\"a\";\"b\"\nx;y": true, "name,city/town\nal,Rome\n": true, "1,2\n3,4\n": false, "Hello, world\nBye, now\n": false, "{\"a\":1,\"b\":2}\n{\"a\":1,\"b\":2}\n": false, "a,b\nc\n": false,
	} {
		if may, _ := hasHeadings([]byte(text)); may != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func TestNumbersMakeHeadingsSure(t *testing.T) {
	for text, want := range map[string]bool{
		"id, name\n1, a\n": true, "a,b,c\nx,\"y\nz\",2024-01-31\n": true, "Sales\n\na;b\nx;-2,5\ny;1\n": true, "a,b\n3rd,x\n": false,
		",km/h,Größe [m]\n0,5,1.8\n": true, "# id;ok?\n1;yes\n": true, "a=b,c=d\n1,2\n": false, "INFO,3\nINFO,4\n": false,
		"Jan  4 14:39:05 host app[12]: done, ok\nJan  4 14:39:06 host app[12]: retries, 3\n": false, "https://a.example/x,N/A\nhttps://b.example/y,12\n": false,
		"b@x.example,n/a\na@x.example,33\n": false, "a,b\nx,y\n1,2\n": false,
	} {
		if _, sure := hasHeadings([]byte(text)); sure != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func TestOnlyNamesWaitForTheNextLine(t *testing.T) {
	for text, want := range map[string]bool{
		"id,name\n": true, "id,name\n\n1,": true, "id,name\n1,a\n": false, "started\n": false, "Starting, please wait...\n": false, "INFO: up,ready\n": false,
	} {
		if got := (&Text{options: new(Options), buffer: []byte(text)}).awaitsRow(); got != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
