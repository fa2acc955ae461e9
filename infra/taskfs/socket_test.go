package taskfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/infra/testenv/places"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
)

// torn is a store that fails in the middle of every file but /whole.
type torn struct{ Files }

var content = strings.Repeat("data", 100_000)

func (s torn) OpenFile(ctx context.Context, f files.File, offset, length int64) io.ReadCloser {
	if f.Name == "whole" {
		return s.Files.OpenFile(ctx, f, offset, length)
	}
	return io.NopCloser(io.MultiReader(strings.NewReader("data"), iotest.ErrReader(errors.New("no replica answers"))))
}

func TestSocketLastsForTheAttempt(t *testing.T) {
	ctx, p := t.Context(), places.New(t, files.DFS, 1)
	p.Root.Path = "/"
	p.Write(map[string]string{"whole": content, "torn": content, ".drover/a": "private"})
	var worker socket
	find := func(path string) ([]files.File, error) {
		return (&files.System{DFS: worker}).View().Glob(ctx, files.Location{Kind: files.DFS, Path: path}, true)
	}
	run := func(task *mr.Task) error {
		worker = socket(task.Getenv(socketVariable))
		system := files.System{DFS: worker}
		all, err := find("/**")
		if len(all) != 2 || err != nil {
			return fmt.Errorf("found %v, %w", all, err)
		}
		if block := all[1].Blocks.Extents[0].Block; block.ID != (blocks.ID{}) || len(block.Stores) > 0 {
			t.Errorf("a task sees the block %+v", block)
		}
		var got bytes.Buffer
		if err := system.Copy(ctx, &got, all[1]); err != nil || got.String() != content {
			t.Errorf("got %d bytes, %v", got.Len(), err)
		}
		if err := system.Copy(ctx, io.Discard, all[0]); err == nil || err.Error() != "no replica answers" {
			t.Errorf("a torn file gave %v", err)
		}
		p.Write(map[string]string{"whole": strings.ToUpper(content)})
		if err := system.Copy(ctx, io.Discard, all[1]); err == nil || !strings.Contains(err.Error(), "was replaced") {
			t.Errorf("a replaced file gave %v", err)
		}
		if _, err := worker.call(ctx, request{Verb: "remove", Path: "/whole"}, io.Discard); err == nil {
			t.Error("a request to change a file was accepted")
		}
		for _, path := range []string{"/.drover/a", "/x/../.drover/a", ".trash/1/a"} {
			for _, verb := range []string{"stat", "list", "copy"} {
				if _, err := worker.call(ctx, request{Verb: verb, Path: path}, io.Discard); err == nil || !strings.Contains(err.Error(), "may not read") {
					t.Errorf("%s of %s gave %v", verb, path, err)
				}
			}
		}
		if info, err := os.Stat(filepath.Dir(string(worker))); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("the socket's folder is %v, %v", info, err)
		}
		_, err = os.Stat(filepath.Join(filepath.SplitList(task.Getenv("PATH"))[0], "hadoop"))
		return err
	}
	fn := &mr.Function{Plan: func(mr.Setup) (*mr.Plan, error) {
		return &mr.Plan{Stages: []mr.Stage{{Name: "map", Read: &mr.Read{}, Run: run}}}, nil
	}}
	if _, err := mrtest.Run(Offer(fn, torn{Direct(dfs.New(p.Namespace, ""))}), mrtest.Job{Inputs: mrtest.Text("a\n")}); err != nil {
		t.Fatal(err)
	}
	if _, err := find("/whole"); err == nil {
		t.Error("the socket outlived the attempt")
	}
}
