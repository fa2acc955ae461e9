package packing

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/zlib"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

func through[W io.WriteCloser](wrap func(io.Writer) W, data string) string {
	var out bytes.Buffer
	w := wrap(&out)
	_, _ = io.WriteString(w, data)
	_ = w.Close()
	return out.String()
}

func gzipped(data string) string { return through(gzip.NewWriter, data) }

// zstded makes a frame that declares a window of 1<<log bytes and no size, as from a pipe.
func zstded(data string, log byte) string {
	var out bytes.Buffer
	w, _ := zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1))
	_, _ = io.WriteString(w, data)
	_ = w.Flush()
	_ = w.Close()
	out.Bytes()[5] = (log - 10) << 3
	return out.String()
}

// bzipped is "bz\n".
const bzipped = "BZh91AY&SY\x72\x90\xa0\x23\x00\x00\x00\xc1\x80\x00\x10\x10\x00\x00\x10\x20\x00\x21\x98\x19\x84\x61\x77\x24\x53\x85\x09\x07\x29\x0a\x02\x30"

const skippable = "\x5e*M\x18\x03\x00\x00\x00abc"

func zipped(entry string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	_, _ = w.Create(entry)
	_ = w.Close()
	return out.String()
}

func tarred(format tar.Format) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	_ = w.WriteHeader(&tar.Header{Name: "a.txt", Format: format})
	_ = w.Close()
	return out.String()
}

func read(name string, src io.Reader) (string, error) {
	r, err := OpenText(name, src)
	if err != nil {
		return "", err
	}
	defer r.Close()
	text, err := io.ReadAll(r)
	return string(text), err
}

func TestCompressionIsKnownByItsBytes(t *testing.T) {
	zeros := strings.Repeat("\x00", 10_000)
	for data, want := range map[string]string{
		gzipped("a\n"): "a\n",
		gzipped(""):    "",
		gzipped("a\n") + zeros + gzipped("b\n") + zeros: "a\nb\n",
		gzipped(gzipped("a\n")):                         "a\n",
		gzipped(bzipped):                                "bz\n",
		bzipped + bzipped:                               "bz\nbz\n",
		"BZh9\x17rE8P\x90\x00\x00\x00\x00":              "",
		zstded("a\n", 20) + zeros:                       "a\n",
		skippable + zstded("a\n", 31) + skippable + zstded("b\n", 40) + skippable: "a\nb\n",
	} {
		for _, name := range []string{"a", "a.csv", "a.gz", "a.ZST", "a.xz"} {
			if got, err := read(name, iotest.OneByteReader(strings.NewReader(data))); got != want || err != nil {
				t.Errorf("%.20q as %s: %q, %v", data, name, got, err)
			}
		}
	}
}

func TestTextIsTextUnderAnyName(t *testing.T) {
	for _, text := range []string{
		"", "a\n", "BZh\n", "BZh91AY&SY begins a bzip2 file\n", "PK,name\n1,a\n", "PAR1\tPAR2\n", "ORC\n", "ORCL\x01caf\xe9\n", "Obj\x01b\n", "SEQ\n",
		"LZIP\n", "Rar!\n", "7z\n", "ARROW1\n", "SQLite format 3\n", "x\x9c\n", "\x1b[1mbold\x1b[0m\f\x1a", "\xff\xfea\x00\n\x00",
		strings.Repeat(" ", 257) + "ustar  \n",
	} {
		for _, name := range []string{"a", "a.gz", "a.bz2", "a.zst", "a.zip", "a.tar.gz", "a.xls", "a.parquet"} {
			if got, err := read(name, strings.NewReader(text)); got != text || err != nil {
				t.Errorf("%q as %s: %q, %v", text, name, got, err)
			}
		}
	}
	for _, text := range []string{"\x00\xff\x10", "ORCHARD\x00" + strings.Repeat("€", 200), "ORCHARDS\x00" + strings.Repeat("€", 200)} {
		if kind := Of("a", []byte(text)); kind != Plain {
			t.Errorf("%.20q is %s", text, kind)
		}
	}
}

func TestOtherKindsAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"a", "\xfd7zXZ\x00\x00\x04", "with xz"},
		{"a.gz", "\x04\x22\x4d\x18\x64\x40", "with lz4"},
		{"a", through(snappy.NewBufferedWriter, "a\n"), "with snappy"},
		{"a.snappy", "\x00\x00\x00\x02\x00\x00\x00\x04\x02\x04a\n", "with snappy"}, // Hadoop's has no signature
		{"a", through(zlib.NewWriter, "a\n"), "with zlib"},
		{"a.csv", zipped("a.csv"), "a zip archive"},
		{"a.csv", zipped("[Content_Types].xml"), "a workbook"},
		{"a", tarred(tar.FormatGNU), "a tar archive"},
		{"a.gz", gzipped(tarred(tar.FormatUSTAR)), "a tar archive"},
		{"a.tgz", gzipped("a.txt" + strings.Repeat("\x00", 1000)), "a tar archive"}, // nor has the oldest tar
		{"a", "PAR1\x15\x04\x15", "a Parquet file"},
		{"a", zstded("Obj\x01\x04\x14avro.codec", 20), "an Avro file"},
		{"a", "ORC\x11\x00\x00\x0a\x06\x12\x04\x08\xe8", "an ORC file"},
		{"a.gz", "xx" + gzipped("a\n")[2:], "is damaged, or is not a gzip file"},
		{"a.gz", strings.Repeat("\x00", 4096) + gzipped("a\n"), "is damaged"},
		{"a.gz", strings.Repeat("\xff", 4096) + gzipped("a\n"), "is damaged"},
		{"a.gz", "\xff\xfe\x1f\x00\xef\x00\x08\x00\x00\x00\x00\x00", "is damaged"},
		{"a.gz", "\x1f", "is cut short"},
		{"a", gzipped("a\n") + "\x00\x00more than a header", "is damaged"},
		{"a", zstded("a\n", 20) + skippable[:9], "is cut short"},
		{"a", gzipped(gzipped(gzipped(gzipped(gzipped("a\n"))))), "more than 4 times"},
	} {
		_, err := read(c[0], strings.NewReader(c[1]))
		if _, ok := errors.AsType[Fault](err); !ok || !strings.HasPrefix(err.Error(), c[0]+" ") || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.20q as %s: %v", c[1], c[0], err)
		}
	}
}

func TestAFailureToFetchIsNoFault(t *testing.T) {
	for _, data := range []string{gzipped("a\n"), zstded("a\n", 31), bzipped, "text"} {
		for n := range len(data) + 1 {
			src := io.MultiReader(strings.NewReader(data[:n]), iotest.ErrReader(io.ErrUnexpectedEOF))
			if _, err := read("a", src); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%q: %v", data[:n], err)
			}
		}
	}
}

func TestALongWindowCostsOnlyWhatItHolds(t *testing.T) {
	noise := make([]byte, lookAhead+maxBlock)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	text := strings.Repeat(string(noise[:500_000]), 3) + strings.Repeat("x", 500_000)
	data := zstded(text, 31)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, err := read("a", strings.NewReader(data))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; got != text || err != nil || used > 32<<20 {
		t.Errorf("%d of %d bytes, with %d allocated: %v", len(got), len(text), used, err)
	}
	if got, err := read("a", strings.NewReader(zstded(string(noise), 25))); got != string(noise) || err != nil {
		t.Errorf("a long frame gave %d bytes: %v", len(got), err)
	}
	if _, err := read("a", strings.NewReader(zstded(string(noise), 32))); err == nil || !strings.Contains(err.Error(), "window of over 2 GiB") {
		t.Error(err)
	}
}

// Whatever the bytes, every error is a Fault, and a zstd file reads as the library reads it.
func FuzzOpen(f *testing.F) {
	for _, seed := range []string{gzipped("a\n"), bzipped, skippable + zstded("a\n", 24), zstded(strings.Repeat("ab", 1000), 20), tarred(tar.FormatGNU)} {
		f.Add([]byte(seed))
	}
	library, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(32<<20))
	f.Fuzz(func(t *testing.T, data []byte) {
		var got []byte
		r, err := Open("a", bytes.NewReader(data))
		if err == nil {
			got, err = io.ReadAll(io.LimitReader(r, 32<<20))
			r.Close()
		}
		if _, ok := errors.AsType[Fault](err); err != nil && !ok {
			t.Fatal(err)
		}
		if Of("a", data) != Zstd {
			return
		}
		if want, failed := library.DecodeAll(data, nil); failed == nil && !Of("a", want).Compressed() && err == nil && !bytes.Equal(got, want) {
			t.Fatalf("%q, not %q", got, want)
		}
	})
}
