package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/formattest"
)

func samples(t testing.TB) map[string]string {
	paths, _ := filepath.Glob("testdata/*.parquet")
	files := map[string]string{}
	for _, path := range paths {
		files[strings.TrimSuffix(filepath.Base(path), ".parquet")] = formattest.File(t, filepath.Base(path))
	}
	if len(files) == 0 {
		t.Fatal("no files")
	}
	return files
}

func TestReadsWhatDuckDBReads(t *testing.T) {
	for name, data := range samples(t) {
		base, _, _ := strings.Cut(name, "-")
		want := formattest.File(t, base+".txt")
		for _, r := range []formattest.Read{{}, {SplitSize: 500}, {Path: "s3://bucket/"}} {
			r.Reader, r.Data = Reader, data
			if got := r.Must(t).String(); got != want {
				t.Errorf("%s:\n%swant\n%s", name, got, want)
			}
		}
	}
}

func TestDescribe(t *testing.T) {
	table := formattest.Read{Reader: Reader, Data: formattest.File(t, "arrow.parquet")}.Must(t)
	want := "BOOLEAN, BIGINT, BIGINT, BIGINT, DECIMAL(20,0), FLOAT, FLOAT, DOUBLE, VARCHAR, BLOB, BLOB, DECIMAL(4,2), DECIMAL(15,2), DECIMAL(38,0), DOUBLE, " +
		"DATE, TIME, TIME, TIMESTAMP, TIMESTAMP WITH TIME ZONE, TIMESTAMP_NS, BIGINT[][], MAP(VARCHAR, STRUCT(x BIGINT))"
	if table.Types() != want || table.Rows != 9 || !table.Counted {
		t.Errorf("%d rows of %s", table.Rows, table.Types())
	}
	bounds := map[string]string{
		"u32": "1 4294967295", "u64": "1 18446744073709551615", "double": "0.1 nan", "text": " zoë", "d15": "-0.01 1000000000000.00",
		"ms": "1969-12-31 23:59:59.999 2001-09-09 01:46:40",
	}
	for _, c := range table.Columns {
		if want, ok := bounds[c.Name]; ok && (!c.Bounded || c.NoNulls || column.String(c.Type, c.Min)+" "+column.String(c.Type, c.Max) != want) {
			t.Errorf("%s: %+v", c.Name, c.Stats)
		}
	}
}

func TestDoubtfulStatisticsAreIgnored(t *testing.T) {
	f, err := readFooter(strings.NewReader(formattest.File(t, "arrow.parquet")), int64(len(formattest.File(t, "arrow.parquet"))))
	if err != nil {
		t.Fatal(err)
	}
	stats := func(name string, stored chunkStats) format.Stats {
		n := f.columns[slices.Index(f.names, name)]
		f.Groups[0].Chunks[n.from].Meta.Stats = stored
		return f.stats(&f.Groups[0], n)
	}
	one, two, nan := []byte{1, 0, 0, 0}, []byte{2, 0, 0, 0}, binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(math.NaN())))
	if s := stats("small", chunkStats{SignedMin: one, SignedMax: two}); !s.Bounded || s.Max.Int != 2 || s.NoNulls {
		t.Errorf("signed bounds, and no count of NULLs: %+v", s)
	}
	f.CreatedBy = "parquet-cpp version 1.5.1"
	for name, stored := range map[string]chunkStats{
		"text": {SignedMin: one, SignedMax: two}, "u32": {SignedMin: one, SignedMax: two}, "single": {Min: one, Max: nan},
		"small": {Min: two, Max: one}, "long": {Min: one, Max: two}, "d4": {Min: one[:2], Max: two[:2]},
	} {
		if s := stats(name, stored); s.Bounded {
			t.Errorf("%s: %+v", name, s)
		}
	}
}

func TestFieldsAreFoundAndWidened(t *testing.T) {
	fields := []column.Field{{Name: "N", Type: column.Double.Type()}, {Name: "absent", Type: column.Int.Type()}, {Name: "l", Type: column.ListOf(column.Text.Type())}}
	var stats []format.Stats
	wanted := func(s []format.Stats) bool { stats = slices.Clone(s); return true }
	got := formattest.Read{Reader: Reader, Data: formattest.File(t, "count.parquet"), Request: format.Request{Fields: fields, Wanted: wanted}}.Must(t)
	if got.Lines[2] != "-496.0|NULL|[0, 1]" || stats[0].Min.Float != -500 || !stats[1].AllNull {
		t.Errorf("%q, %+v", got.Lines[2], stats)
	}
}

func TestChecksumsAreChecked(t *testing.T) {
	_, err := formattest.Read{Reader: Reader, Data: strings.Replace(formattest.File(t, "count.parquet"), "name 12", "name 21", 1)}.Run()
	if err == nil || !strings.Contains(err.Error(), `column "s"`) || !strings.Contains(err.Error(), "checksum") {
		t.Error(err)
	}
}

func TestDamage(t *testing.T) {
	for name, data := range samples(t) {
		var cut, changed []string
		for at := len(name) % 7; at < len(data); at += 1 + len(data)/200 {
			cut, changed = append(cut, data[:at]), append(changed, data[:at]+"\xff"+data[at+1:], data[:at]+string([]byte{data[at] + 2})+data[at+1:])
		}
		if formattest.Survives(t, Reader, cut...) < len(cut) || formattest.Survives(t, Reader, changed...) == 0 {
			t.Errorf("%s is read when it is damaged", name)
		}
	}
}

func TestHostileMetadata(t *testing.T) {
	for name, data := range map[string][]byte{
		"a long list":  {0x29, 0xfc, 0xff, 0xff, 0xff, 0xff, 0x07},
		"deep structs": bytes.Repeat([]byte{0x1c, 0x1c, 0}, 1000),
		"deep lists":   bytes.Repeat([]byte{0x19}, 1000),
	} {
		if _, err := decodeThrift(data, new(fileMeta)); !errors.Is(err, errShape) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, data := range samples(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data string) { formattest.Survives(t, Reader, data) })
}
