package avro

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"example.com/drover/functions/table/internal/formattest"
)

// written returns a file whose rows are given encoded.
func written(t *testing.T, schema string, codec ocf.Codec, rows ...[]byte) string {
	var file strings.Builder
	w, err := ocf.NewWriter(&file, avro.MustParse(schema), ocf.WithCodec(codec))
	for i := 0; i < len(rows) && err == nil; i++ {
		_, err = w.Write(rows[i])
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestTypes(t *testing.T) {
	got := formattest.Read{Reader: Reader, Data: formattest.File(t, "types.avro")}.Must(t)
	want := `truth|single|double|blob|text|suit|date|time|utc|local|price|span|number|mixed|point|points|map
true|0.5|0.1|\xFF|zoë|b|1969-12-31|00:00:00.001|1969-12-31 23:59:59.999+00|1970-01-01 00:00:00.000001|-2.56|1 month 2 days 00:00:00.003|1.0|1|{'x': 1}|[{'x': 3}, NULL]|{b=1, a=2}
false|-2.0|1e+300||NULL|a|2022-01-08|00:00:00|1970-01-01 00:00:00+00|1970-01-01 00:00:00|184467440737095516.16|00:00:00|2.5|x|{'x': 2}|[]|{}
`
	if got.String() != want || got.Rows != 2 || !got.Counted {
		t.Errorf("%d rows:\n%s", got.Rows, got)
	}
}

func TestEachRowIsInOnePiece(t *testing.T) {
	var want []string
	for i := range 100 {
		want = append(want, strconv.Itoa(i))
	}
	for _, codec := range []string{"null", "deflate", "snappy", "bzip2"} {
		for _, size := range []int{0, 1, 17, 100} {
			got := formattest.Read{Reader: Reader, Data: formattest.File(t, "count-"+codec+".avro"), SplitSize: size}.Must(t)
			if !slices.Equal(got.Lines, want) {
				t.Errorf("%s in pieces of %d: %v", codec, size, got.Lines)
			}
		}
	}
}

func TestLongFile(t *testing.T) {
	row := append([]byte{0xd0, 0x0f}, strings.Repeat("x", 1000)...)
	for _, codec := range []ocf.Codec{ocf.MustZstdCodec(nil, nil), ocf.DeflateCodec(0)} {
		got := formattest.Read{Reader: Reader, Data: written(t, `"string"`, codec, slices.Repeat([][]byte{row}, 5000)...), SplitSize: 1 << 21}.Must(t)
		if len(got.Lines) != 5000 || got.Lines[4999] != string(row[2:]) || got.Rows < 4000 || got.Rows > 6000 {
			t.Errorf("%d rows, estimated as %d", len(got.Lines), got.Rows)
		}
	}
}

func TestRefusals(t *testing.T) {
	count := formattest.File(t, "count-null.avro")
	for want, data := range map[string]string{
		"cut short":    count[:len(count)-3],
		"holds itself": written(t, `{"type":"record","name":"node","fields":[{"name":"next","type":["null","node"]}]}`, ocf.SnappyCodec()),
		"more values":  written(t, `{"type":"array","items":"null"}`, ocf.SnappyCodec(), []byte{0xfe, 0xff, 0xff, 0xff, 0xff, 0x7f, 0}),
		`codec "lzma"`: strings.Replace(count, "null", "lzma", 1),
	} {
		if _, err := (formattest.Read{Reader: Reader, Data: data}).Run(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func TestDamage(t *testing.T) {
	for _, name := range []string{"types.avro", "count-null.avro", "count-snappy.avro"} {
		data := formattest.File(t, name)
		var changed []string
		for at := len(data) - 160; at < len(data); at++ {
			changed = append(changed, data[:at]+"\xff"+data[at+1:], data[:at]+string([]byte{data[at] + 2})+data[at+1:])
		}
		if formattest.Survives(t, Reader, changed...) == 0 {
			t.Errorf("%s is read when it is damaged", name)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(formattest.File(f, "types.avro"))
	f.Add(formattest.File(f, "count-snappy.avro"))
	f.Fuzz(func(t *testing.T, data string) { formattest.Survives(t, Reader, data) })
}
