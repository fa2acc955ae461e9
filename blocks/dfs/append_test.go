package dfs

import (
	"errors"
	"io"
	"io/fs"
	"strings"
	"testing"

	"example.com/drover/blocks"
	"example.com/drover/blocks/internal/rig"
	"example.com/drover/blocks/namespace"
)

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

func (c *Client) wantFile(t *testing.T, p, want string, extents int) {
	t.Helper()
	e := rig.Must(c.Stat(t.Context(), p))
	got := string(rig.Must(io.ReadAll(c.Open(t.Context(), e, 0, -1))))
	if got != want || e.File.Sum != rig.Must(blocks.SumOf(strings.NewReader(want))) || len(e.File.Extents) != extents {
		t.Errorf("got %q in %d extents, with the sum %v", got, len(e.File.Extents), e.File.Sum)
	}
}

func TestAppendFillsBlocks(t *testing.T) {
	c, _ := newClient(t)
	var want string
	for i, size := range []int{0, 1, 400, 599, 0, 1, 2500, 7} {
		more := strings.Repeat(string(rune('a'+i)), size)
		rig.Check(c.Append(t.Context(), "/d/f", text(more)))
		rig.Must(c.Collect(t.Context(), 0))
		want += more
		c.wantFile(t, "/d/f", want, (len(want)+999)/1000)
	}
	for _, p := range []string{"/d", "/d/f/below"} {
		if err := c.Append(t.Context(), p, text("x")); err == nil {
			t.Errorf("appended to %s", p)
		}
	}
}

func TestAppendStartsAgainAfterAnotherChange(t *testing.T) {
	c, _ := newClient(t)
	other := func() error { return c.Append(t.Context(), "/f", text("other ")) }
	for _, step := range []struct {
		meanwhile func() error
		want      string
	}{
		{other, "other mine "},
		{other, "other mine other mine "},
		{func() error { return c.Commit(t.Context(), namespace.Remove("/f")) }, "mine "},
	} {
		rig.Check(c.Append(t.Context(), "/f", func(w io.Writer) error {
			if step.meanwhile != nil {
				rig.Check(step.meanwhile())
				step.meanwhile = nil
			}
			return text("mine ")(w)
		}))
		c.wantFile(t, "/f", step.want, 1)
	}
	if err := c.Append(t.Context(), "/f", func(w io.Writer) error { return errors.Join(text("half")(w), fs.ErrClosed) }); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("got %v", err)
	}
	c.wantFile(t, "/f", "mine ", 1)
}
