package fscmd

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/namespace"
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
	snapshot, found, err := s.match(args)
	if err != nil {
		return err
	}
	for _, e := range found {
		if !e.IsDir() || s.itself {
			s.lsRow(e)
		} else if err := s.lsFolder(snapshot, e); err != nil {
			return err
		}
	}
	return s.endRows()
}

func (s *session) lsFolder(snapshot tree.Snapshot, dir tree.Entry) error {
	for e, err := range snapshot.List(s.ctx, dir, "") {
		if err != nil {
			return err
		}
		if e.Hidden() && !s.all {
			continue
		}
		if s.lsRow(e); s.recursive && e.IsDir() {
			if err := s.lsFolder(snapshot, e); err != nil {
				return err
			}
		}
	}
	return s.ctx.Err()
}

func (s *session) lsRow(e tree.Entry) {
	if s.json {
		s.row(dfs.Info(e), nil)
		return
	}
	// Most files of a big folder share their minute.
	if at := e.Modified.Unix() / 60; at != s.minuteAt || s.minute == "" {
		s.minuteAt, s.minute = at, minute(e.Modified)
	}
	size, replicas, slash := s.size(e.Size()), strconv.Itoa(e.File.Replicas), ""
	if e.IsDir() {
		replicas, slash = "-", when(e.Path != "/", "/")
	}
	scheme, name := "dfs://", e.Path
	if !printable(name) {
		scheme, name, slash = "", show(scheme+name+slash), ""
	}
	// Printf would be a third of the time of a long listing.
	const blanks = "             "
	line := s.out.AvailableBuffer()
	for _, part := range [...]string{blanks[min(len(size), len(blanks)):], size, blanks[:max(3-len(replicas), 1)], replicas, "  ", s.minute, "  ", scheme, name, slash, "\n"} {
		line = append(line, part...)
	}
	_, _ = s.out.Write(line)
}

func (s *session) du(args []string) error {
	snapshot, found, err := s.match(args)
	if err != nil {
		return err
	}
	row := func(e tree.Entry) {
		s.row(dfs.Info(e), func() {
			s.printf("%13s %15s  %s\n", s.size(e.Size()), count(e.Files(), "file"), show(tree.URL(e.Path)))
		})
	}
	for _, e := range found {
		if !s.itself {
			for child, err := range snapshot.List(s.ctx, e, "") {
				if err != nil {
					return err
				}
				row(child)
			}
		}
		row(e)
	}
	return s.endRows()
}

func (s *session) stat(args []string) error {
	_, found, err := s.match(args)
	if err != nil {
		return err
	}
	for i, e := range found {
		info := s.client.Describe(e)
		if s.json {
			s.emit(info)
			continue
		}
		if i > 0 {
			s.printf("\n")
		}
		s.printf("Path:      %s\nType:      %s\nSize:      %d (%s)\nModified:  %s\n",
			show(info.Path), info.Type, info.Size, humanize.IBytes(uint64(info.Size)), info.Modified.Local().Format(time.DateTime))
		if e.IsDir() {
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

// A removal is one bin of the trash.
type removal struct {
	Removed time.Time `json:"removed"`
	Path    string    `json:"path"`     // the deepest that holds all that was removed
	InTrash string    `json:"in_trash"` // where it is now
	Files   int64     `json:"files"`
	Size    int64     `json:"size"`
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
		e, err := s.onlyContent(snapshot, bin)
		if err != nil {
			return err
		}
		r := removal{namespace.Removed(bin), tree.URL(strings.TrimPrefix(e.Path, bin.Path)), tree.URL(e.Path), e.Files(), e.Size()}
		s.row(r, func() {
			s.printf("%s %13s %15s  %s  (%s)\n", minute(r.Removed), s.size(r.Size), count(r.Files, "file"), show(r.Path), tree.URL(bin.Path))
		})
	}
	return s.endRows()
}

// onlyContent descends from a folder for as long as there is just one way down.
func (s *session) onlyContent(snapshot tree.Snapshot, e tree.Entry) (tree.Entry, error) {
	var only []tree.Entry
	for child, err := range snapshot.List(s.ctx, e, "") {
		if only = append(only, child); err != nil || len(only) > 1 {
			return e, err
		}
	}
	if len(only) == 0 {
		return e, nil
	}
	return s.onlyContent(snapshot, only[0])
}
