package files_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/infra/testenv/places"
)

func TestLinksAndPipes(t *testing.T) {
	p := places.New(t, files.Local, 1)
	p.Write(map[string]string{"in/a": "", "other/b": ""})
	p.Must(errors.Join(os.Symlink("../other", p.URL("in/dir")), os.Symlink("a", p.URL("in/file")),
		os.Symlink(".", p.URL("in/loop")), syscall.Mkfifo(p.URL("in/pipe"), 0o600)))
	if got, skipped, err := selected(t, p, "in"); got != "a|dir/b|file" || skipped != 2 || err != nil {
		t.Errorf("got %q, %d skipped, %v", got, skipped, err)
	}
	if _, err := copyAll(t, p, "in", p.Root.Join("copy"), files.CopyOptions{}); !files.IsRefusal(err) || !strings.Contains(err.Error(), "in/loop") || len(p.Read("copy")) > 0 {
		t.Errorf("a copy that would leave something out: %v", err)
	}
	p.Must(os.Symlink("gone", p.URL("in/broken")))
	for in, name := range map[string]string{"in": "in/broken", "in/pipe": "in/pipe"} {
		if _, _, err := selected(t, p, in); !files.IsRefusal(err) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", in, err)
		}
	}
}

func TestAFileThatChangesWhileOpen(t *testing.T) {
	p := places.New(t, files.Local, 1)
	p.Write(map[string]string{"a": "0123"})
	f, _, err := p.View().Stat(t.Context(), p.Root.Join("a"))
	p.Must(err)
	r, err := p.Open(t.Context(), f, 0, 4)
	p.Must(err)
	_, err = r.Read(make([]byte, 2))
	p.Must(err)
	p.Write(map[string]string{"a": "abcde"})
	if rest, err := io.ReadAll(r); len(rest) > 0 || !errors.Is(err, files.ErrChanged) {
		t.Errorf("read %q, %v", rest, err)
	}
	p.Must(r.Close())
}

func TestAReplacedFileKeepsItsPermissions(t *testing.T) {
	p := places.New(t, files.Local, 1)
	p.Write(map[string]string{"a": "new", "b": "old"})
	p.Must(os.Chmod(p.URL("b"), 0o600))
	_, err := copyAll(t, p, "a", p.Root.Join("b"), files.CopyOptions{Overwrite: true})
	if info, _ := os.Stat(p.URL("b")); err != nil || info.Mode() != 0o600 || p.Read("")["b"] != "new" {
		t.Errorf("%v, with mode %v", err, info.Mode())
	}
}
