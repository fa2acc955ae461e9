package scans_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"example.com/drover/e2e/internal/scans"
	"example.com/drover/functions/tiff"
	"example.com/drover/infra/testenv"
)

func TestScansDifferAndHoldText(t *testing.T) {
	pages, clippings := t.TempDir(), t.TempDir()
	if err := scans.Small(clippings, 30); err != nil {
		t.Fatal(err)
	}
	if err := scans.Archive(pages, 1, testenv.Need(t, "tiffcp")); err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string]struct{ files, bytes int }{pages: {1, 50_000}, clippings: {20, 10_000}} {
		names, _ := filepath.Glob(filepath.Join(dir, "1851", "*.tif"))
		distinct, size := map[string]bool{}, 0
		for _, name := range names {
			data, _ := os.ReadFile(name)
			distinct[string(data)] = true
			size += len(data)
			f, err := tiff.Open(bytes.NewReader(data), int64(len(data)))
			if err != nil {
				t.Fatal(err)
			}
			p, err := f.Next()
			if err != nil {
				t.Fatal(err)
			}
			if err := p.WriteGroup4(io.Discard); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		if len(distinct) < want.files || size < want.bytes {
			t.Errorf("%d different files of %d bytes, want at least %+v", len(distinct), size, want)
		}
	}
}
