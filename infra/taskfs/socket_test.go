package taskfs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
)

// torn is a store that fails in the middle of every file but /whole.
type torn struct{ Files }

var content = strings.Repeat("data", 100_000)

func (torn) Copy(_ context.Context, w io.Writer, file string, _, _ int64) error {
	if _, err := io.WriteString(w, content); err != nil || file == "/whole" {
		return err
	}
	return errors.New("no replica answers")
}

func TestSocketLastsForTheAttempt(t *testing.T) {
	var files socket
	run := func(task *mr.Task) error {
		files = socket(task.Getenv(socketVariable))
		var got bytes.Buffer
		if err := files.Copy(t.Context(), &got, "/whole", 0, -1); err != nil || got.String() != content {
			t.Errorf("got %d bytes, %v", got.Len(), err)
		}
		if err := files.Copy(t.Context(), io.Discard, "/torn", 0, -1); err == nil || err.Error() != "no replica answers" {
			t.Errorf("a torn file gave %v", err)
		}
		if _, err := files.call(t.Context(), request{Verb: "remove", Path: "/whole"}, io.Discard); err == nil {
			t.Error("a request to change a file was accepted")
		}
		for _, path := range []string{"/.drover/a", "/x/../.drover/a", ".trash/1/a"} {
			if err := files.Copy(t.Context(), io.Discard, path, 0, -1); err == nil || !strings.Contains(err.Error(), "may not read") {
				t.Errorf("%s gave %v", path, err)
			}
		}
		if info, err := os.Stat(filepath.Dir(string(files))); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("the socket's folder is %v, %v", info, err)
		}
		_, err := os.Stat(filepath.Join(filepath.SplitList(task.Getenv("PATH"))[0], "hadoop"))
		return err
	}
	fn := &mr.Function{Plan: func(mr.Setup) (*mr.Plan, error) {
		return &mr.Plan{Stages: []mr.Stage{{Name: "map", Read: &mr.Read{}, Run: run}}}, nil
	}}
	if _, err := mrtest.Run(Offer(fn, torn{}), mrtest.Job{Inputs: mrtest.Text("a\n", "b\n")}); err != nil {
		t.Fatal(err)
	}
	if err := files.Copy(t.Context(), io.Discard, "/whole", 0, -1); err == nil {
		t.Error("the socket outlived the attempt")
	}
}
