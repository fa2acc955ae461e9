package ocr

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"example.com/drover/functions/internal/tiff2pdf/picture"
)

// A script stands for Tesseract here. It answers no page until two processes have one
// each, and notes every start.
func TestSheetsShareTheSlotsAndTheProcesses(t *testing.T) {
	dir := t.TempDir()
	script := `#!/bin/sh
case $1 in
--version) echo tesseract 5.0.0; exit;;
--list-langs) printf 'List:\neng\n'; exit;;
esac
echo " <body>"
while read -r page; do
	touch "$MARKS/$$"
	until [ "$(ls "$MARKS" | wc -l)" -ge 2 ]; do sleep 0.02; done
	printf '  <div>\n  </div>\n'
done
`
	if err := os.WriteFile(filepath.Join(dir, program), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	reader := func(marks string) *Reader {
		return &Reader{Languages: "eng", Env: []string{"PATH=" + os.Getenv("PATH"), "MARKS=" + marks}, Slots: 2, Dir: t.TempDir()}
	}
	start := func(ctx context.Context, r *Reader) *Reading {
		reading, err := r.Start(ctx, Sheet{Picture: picture.New(8, 8, false), DPI: 300})
		if err != nil {
			t.Fatal(err)
		}
		return reading
	}

	ctx, cancel := context.WithCancel(t.Context())
	lone := start(ctx, reader(t.TempDir()))
	cancel()
	if <-lone.Done; !errors.Is(lone.Err, context.Canceled) {
		t.Errorf("a cancelled reading gives %v", lone.Err)
	}

	marks := t.TempDir()
	r := reader(marks)
	var readings []*Reading
	for range 12 {
		readings = append(readings, start(t.Context(), r))
	}
	for _, reading := range readings {
		if <-reading.Done; reading.Err != nil {
			t.Error(reading.Err)
		}
	}
	// A process may end if the machine holds this test up.
	started, _ := os.ReadDir(marks)
	if left, _ := os.ReadDir(r.Dir); len(started) > 6 || len(left) > 0 {
		t.Errorf("%d processes read 12 sheets, and %d files are left", len(started), len(left))
	}
}
