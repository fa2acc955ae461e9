package fscmd

import (
	"context"
	"encoding/json"
	"iter"
	"strconv"
	"strings"
	"time"

	"example.com/drover/blocks/files"

	"github.com/dustin/go-humanize"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/tree"
)

// row adds to a listing, which is never held in memory: a line of text, or an
// element of a JSON array.
func (s *session) row(v any, text func()) {
	if !s.json {
		text()
		return
	}
	if s.rows++; s.rows == 1 {
		s.printf("[\n")
	} else {
		s.printf(",\n")
	}
	data, _ := json.Marshal(v) // the types here all encode
	_, _ = s.out.Write(data)   // Flush tells
}

func (s *session) endRows() error {
	if s.json && s.rows == 0 {
		s.printf("[]\n")
	} else if s.json {
		s.printf("\n]\n")
	}
	return nil
}

func (s *session) size(n int64) string {
	if s.human {
		return humanize.IBytes(uint64(n))
	}
	return strconv.FormatInt(n, 10)
}

func minute(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

func (s *session) ls(args []string) error {
	found, err := s.match(anywhere, args)
	if err != nil {
		return err
	}
	defer s.watchDamage(found)()
	shown := func(name string, _ bool) bool {
		return s.all || !strings.HasPrefix(name[strings.LastIndexByte(name, '/')+1:], ".")
	}
	walk := func(ctx context.Context, top files.File, emit func(files.File) error) error {
		if !top.Folder || s.itself {
			return emit(top)
		}
		return s.view.Walk(ctx, top.At, files.Visitor{File: emit, Folder: emit, Wants: shown, Shallow: !s.recursive, Borrows: true})
	}
	err = files.WalkEach(s.ctx, found, walk, func(_ int, f files.File) error {
		s.lsRow(&f)
		return nil
	})
	if err != nil {
		return err
	}
	return s.endRows()
}

// A listed is a row of a JSON listing outside dfs://, where a folder's size and time may not be known.
type listed struct {
	Path     string    `json:"path"`
	Name     string    `json:"name"`
	Type     string    `json:"type"`
	Size     *int64    `json:"size,omitempty"`
	Files    int64     `json:"files,omitempty"`
	Modified time.Time `json:"modified,omitzero"`
}

// describe returns a file's row of a JSON listing. The total of a folder may be nil.
func describe(f *files.File, total *usage) any {
	if f.Entry != nil {
		return dfs.Info(*f.Entry)
	}
	_, name := f.At.Split()
	row := listed{Path: f.String(), Name: name, Type: "folder", Modified: f.Time()}
	if !f.Folder {
		row.Type, row.Size = "file", new(f.Size)
	} else if total != nil {
		row.Size, row.Files = new(total.bytes), total.files
	}
	return row
}

func (s *session) lsRow(f *files.File) {
	if s.json {
		s.row(describe(f, nil), nil)
		return
	}
	// Most files of a big folder share their minute.
	if t := f.Time(); t.IsZero() {
		s.minuteAt, s.minute = t.Unix()/60, "               -"
	} else if at := t.Unix() / 60; at != s.minuteAt || s.minute == "" {
		s.minuteAt, s.minute = at, minute(t)
	}
	size, replicas, scheme, name := f.Size, "-", "dfs://", f.At.Path
	if f.Entry != nil {
		size = f.Entry.Size()
	} else {
		scheme, name = "", f.String()
	}
	if f.Blocks != nil {
		replicas = strconv.Itoa(f.Blocks.Replicas)
	}
	slash := when(f.Folder && f.At.Path != "/", "/")
	if !printable(name) {
		scheme, name, slash = "", show(scheme+name+slash), ""
	}
	// Printf would be a third of the time of a long listing.
	const blanks = "             "
	sized := make([]byte, 0, 24)
	switch {
	case f.Folder && f.Entry == nil:
		sized = append(sized, '-')
	case s.human:
		sized = append(sized, s.size(size)...)
	default:
		sized = strconv.AppendInt(sized, size, 10)
	}
	line := append(append(s.out.AvailableBuffer(), blanks[min(len(sized), len(blanks)):]...), sized...)
	line = append(append(append(line, blanks[:max(3-len(replicas), 1)]...), replicas...), "  "...)
	line = append(append(append(line, s.minute...), "  "...), scheme...)
	_, _ = s.out.Write(append(append(append(line, name...), slash...), '\n'))
}

// A usage totals a file or a folder.
type usage struct {
	of           files.File
	files, bytes int64
}

// add counts a file. Only dfs:// knows the totals of its folders.
func (u *usage) add(f files.File) {
	if f.Entry != nil {
		u.files, u.bytes = u.files+f.Entry.Files(), u.bytes+f.Entry.Size()
	} else if !f.Folder {
		u.files, u.bytes = u.files+1, u.bytes+f.Size
	}
}

func (s *session) du(args []string) error {
	found, err := s.match(anywhere, args)
	if err != nil {
		return err
	}
	row := func(u *usage) {
		s.row(describe(&u.of, u), func() { s.printf("%13s %15s  %s\n", s.size(u.bytes), count(u.files, "file"), show(u.of.String())) })
	}
	walk := func(ctx context.Context, top files.File, emit func(files.File) error) error {
		if known := top.Entry != nil; top.Folder && (!known || !s.itself) {
			if err := s.view.Walk(ctx, top.At, files.Visitor{File: emit, Folder: emit, Shallow: known}); err != nil {
				return err
			}
		}
		return emit(top)
	}
	var child *usage
	var total usage
	err = files.WalkEach(s.ctx, found, walk, func(i int, f files.File) error {
		if f == found[i] || !strings.Contains(f.Name, "/") {
			if child != nil && !s.itself {
				row(child)
			}
			child = &usage{of: f}
		}
		child.add(f)
		if total.add(f); f == found[i] {
			if total.of = f; f.Entry != nil {
				total = *child
			}
			row(&total)
			child, total = nil, usage{}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.endRows()
}

func (s *session) stat(args []string) error {
	found, err := s.match(inDFS, args)
	if err != nil {
		return err
	}
	defer s.watchDamage(found)()
	for i, f := range found {
		info := s.client.Describe(*f.Entry)
		if s.json {
			s.emit(info)
			continue
		}
		if i > 0 {
			s.printf("\n")
		}
		s.printf("Path:      %s\nType:      %s\nSize:      %d (%s)\nModified:  %s\n",
			show(info.Path), info.Type, info.Size, humanize.IBytes(uint64(info.Size)), info.Modified.Local().Format(time.DateTime))
		if f.Folder {
			s.printf("Files:     %d\n", info.Files)
			continue
		}
		s.printf("Replicas:  %d\nXXH128:    %s\nBlocks:    %d\n", info.Replicas, info.Sum, len(info.Blocks))
		for _, b := range info.Blocks {
			s.printf("  %s  %d bytes at %d%s\n", b.ID, b.Length, b.Offset, when(b.Packed, ", packed with other files"))
			for _, r := range b.Replicas {
				s.printf("    store %s%s%s\n", r.Store, when(r.Host != "", "  host "+r.Host), when(r.Rack != "", "  rack "+r.Rack))
			}
		}
	}
	return nil
}

func (s *session) trash([]string) error {
	snapshot, err := s.client.Snapshot(s.ctx)
	if err != nil {
		return err
	}
	bins, err := dfs.Bins(s.ctx, snapshot)
	if err != nil {
		return err
	}
	for _, bin := range bins {
		content, _, err := dfs.Innermost(bin, func(dir tree.Entry) iter.Seq2[tree.Entry, error] { return snapshot.List(s.ctx, dir, "") })
		if err != nil {
			return err
		}
		r := dfs.RemovalOf(bin, content)
		s.row(r, func() {
			s.printf("%s %13s %15s  %s  (%s)\n", minute(r.Removed), s.size(r.Size), count(r.Files, "file"), show(r.Path), tree.URL(bin.Path))
		})
	}
	return s.endRows()
}
