package hadoopcmd

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/drover/blocks/files"
)

// There are no owners or permissions; these are shown in their place.
const group = "supergroup"

func (i item) mode() (symbolic, octal string) {
	if i.Folder {
		return "rwxr-xr-x", "755"
	}
	return "rw-r--r--", "644"
}

func (i item) replicas() int {
	switch {
	case i.Folder:
		return 0
	case i.Blocks != nil:
		return i.Blocks.Replicas
	}
	return 1
}

// modified gives the start of 1970 for a folder in a bucket.
func (i item) modified() time.Time {
	if t := i.Time(); !t.IsZero() {
		return t
	}
	return time.Unix(0, 0)
}

// blockSize is the size of a file's full blocks, given that of new files.
func (i item) blockSize(usual int64) int64 {
	switch {
	case i.Folder:
		return 0
	case i.Blocks != nil && len(i.Blocks.Extents) > 1:
		return i.Blocks.Extents[0].Length
	}
	return max(usual, i.Size)
}

func (s *shell) list(operands []string) error {
	owner := userName()
	show := func(i item) {
		kind, replicas := "-", strconv.Itoa(i.replicas())
		if i.Folder {
			kind, replicas = "d", "-"
		}
		if mode, _ := i.mode(); !s.flags["C"] {
			s.printf("%s%s %3s %s %s %10s %s ", kind, mode, replicas, owner, group, s.size(i.Size), i.modified().Local().Format("2006-01-02 15:04"))
		}
		s.printf("%s\n", i)
	}
	var contents func(dir item) error
	children := s.children
	contents = func(dir item) error {
		items, err := children(dir)
		if len(items) > 0 && !s.flags["R"] && !s.flags["C"] {
			s.printf("Found %d items\n", len(items))
		}
		for _, i := range s.sorted(items) {
			if show(i); i.Folder && s.flags["R"] {
				err = cmp.Or(err, contents(i))
			}
		}
		return err
	}
	return s.visit(s.sorted(s.gather(operands)), func(i item) error {
		if !i.Folder || s.flags["d"] {
			show(i)
			return nil
		}
		if children = s.children; i.At.Kind == files.S3 && s.flags["R"] { // one listing, not one for each folder
			held := map[string][]files.File{}
			children = func(dir item) ([]item, error) {
				defer delete(held, dir.At.Path) // a key such as a//b leads back to its folder
				return itemsOf(held[dir.At.Path], dir.from), nil
			}
			err := s.walk(i, true, func(f files.File) {
				dir, _ := f.At.Split()
				held[dir.Path] = append(held[dir.Path], f)
			})
			if err != nil {
				return err
			}
		}
		return contents(i)
	})
}

// sorted applies the -t, -S and -r of -ls. Ties keep their order.
func (s *shell) sorted(items []item) []item {
	sign := 1
	if s.flags["r"] {
		sign = -1
	}
	switch {
	case s.flags["t"]:
		slices.SortStableFunc(items, func(a, b item) int { return sign * b.modified().Compare(a.modified()) })
	case s.flags["S"]:
		slices.SortStableFunc(items, func(a, b item) int { return sign * cmp.Compare(b.Size, a.Size) })
	case s.flags["r"]:
		slices.Reverse(items)
	}
	return items
}

// size prints a number or, with -h, as Hadoop does: 1.5 K.
func (s *shell) size(bytes int64) string {
	if !s.flags["h"] || bytes < 1024 {
		return strconv.FormatInt(bytes, 10)
	}
	size, unit := float64(bytes)/1024, 0
	for ; size >= 1024; unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%.1f %c", size, "KMGTPE"[unit])
}

// A summary totals a path and all under it.
type summary struct{ folders, files, bytes, replicaBytes int64 }

func (s *shell) summarize(sum *summary, top item) error {
	add := func(f files.File) {
		if f.Folder {
			sum.folders++
			return
		}
		sum.files++
		sum.bytes += f.Size
		sum.replicaBytes += f.Size * int64(item{File: f}.replicas())
	}
	if add(top.File); !top.Folder {
		return nil
	}
	return s.walk(top, true, add)
}

// summaries calls fn with the summary of each item.
func (s *shell) summaries(items []item, fn func(item, summary)) error {
	return s.visit(items, func(i item) error {
		var sum summary
		err := s.summarize(&sum, i)
		if err == nil {
			fn(i, sum)
		}
		return err
	})
}

func (s *shell) usage(operands []string) error {
	if s.flags["v"] {
		s.printf("SIZE  DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS  FULL_PATH_NAME\n")
	}
	return s.each(operands, func(top item) (err error) {
		items := []item{top}
		if top.Folder && !s.flags["s"] {
			items, err = s.children(top)
		}
		return cmp.Or(err, s.summaries(items, func(i item, sum summary) {
			s.printf("%s  %s  %s\n", s.size(sum.bytes), s.size(sum.replicaBytes), i)
		}))
	})
}

func (s *shell) count(operands []string) error {
	row := func(quotas []any, counts ...any) {
		if s.flags["q"] || s.flags["u"] {
			s.printf("%12s %15s %15s %15s ", quotas...)
		}
		if !s.flags["u"] {
			s.printf("%12s %12s %18s ", counts[:3]...)
		}
		s.printf("%s\n", counts[3])
	}
	if s.flags["v"] {
		row([]any{"QUOTA", "REM_QUOTA", "SPACE_QUOTA", "REM_SPACE_QUOTA"}, "DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE", "PATHNAME")
	}
	return s.summaries(s.gather(operands), func(i item, sum summary) {
		row([]any{"none", "inf", "none", "inf"}, s.size(sum.folders), s.size(sum.files), s.size(sum.bytes), i)
	})
}

// free totals the stores that answer. If one does not tell its free space, the
// size is the largest number, as Hadoop has it for an object store.
func (s *shell) free(operands []string) error {
	if s.client == nil {
		return errors.New("a task cannot see the stores")
	}
	if len(operands) == 0 {
		operands = []string{"/"}
	}
	asked := s.gather(operands)
	c, err := s.cluster(s.ctx)
	if err != nil || len(asked) == 0 {
		return err
	}
	var taken, room int64
	endless := false
	for _, store := range c.Stores {
		taken, room = taken+store.Bytes, room+store.Free
		endless = endless || store.Alive && !store.Full && store.Free == 0
	}
	if endless {
		room = math.MaxInt64 - taken
	}
	name, size, used, left := "hdfs://"+cmp.Or(s.paths.host, "/"), s.size(taken+room), s.size(taken), s.size(room)
	row := func(a, b, c, d, e string) {
		s.printf("%-*s  %*s  %*s  %*s  %4s\n", max(len(name), 10), a, max(len(size), 4), b, max(len(used), 4), c, max(len(left), 9), d, e)
	}
	row("Filesystem", "Size", "Used", "Available", "Use%")
	for range asked {
		row(name, size, used, left, fmt.Sprintf("%.0f%%", 100*float64(taken)/float64(max(taken+room, 1))))
	}
	return nil
}

var statField = regexp.MustCompile(`(?s)%.?`)

func (s *shell) describe(operands []string) error {
	format := "%y"
	if strings.Contains(operands[0], "%") {
		format, operands = operands[0], operands[1:]
	}
	if len(operands) == 0 {
		return errTooFew
	}
	usual, err := s.hdfs.BlockSize(s.ctx)
	if err != nil {
		return err
	}
	return s.each(operands, func(i item) error {
		kind, name := "regular file", strings.TrimPrefix(i.name(), "/")
		if i.Folder {
			kind = "directory"
		}
		symbolic, octal := i.mode()
		date, ms := i.modified().UTC().Format(time.DateTime), i.modified().UnixMilli()
		fields := map[string]any{
			"a": octal, "A": symbolic, "b": i.Size, "F": kind, "g": group, "n": name, "o": i.blockSize(usual),
			"r": i.replicas(), "u": userName(), "x": date, "X": ms, "y": date, "Y": ms,
		}
		s.printf("%s\n", statField.ReplaceAllStringFunc(format, func(field string) string {
			if value, ok := fields[field[1:]]; ok {
				return fmt.Sprint(value)
			}
			return field[1:]
		}))
		return nil
	})
}

func (s *shell) test(operands []string) error {
	checks := map[string]func(item) bool{
		"e": func(item) bool { return true },
		"r": func(item) bool { return true },
		"w": func(item) bool { return s.client != nil },
		"d": func(i item) bool { return i.Folder },
		"f": func(i item) bool { return !i.Folder },
		"s": func(i item) bool { return !i.Folder && i.Size > 0 },
		"z": func(i item) bool { return i.Folder || i.Size == 0 },
	}
	var check func(item) bool
	for flag, c := range checks {
		if s.flags[flag] {
			if check != nil {
				return errors.New("only one test flag is allowed")
			}
			check = c
		}
	}
	if check == nil || len(operands) > 1 {
		return errors.New("give one of -e, -d, -f, -s, -z, -r and -w, and one path")
	}
	items, err := s.expand(operands[0])
	if err != nil && !errors.Is(err, errMissing) {
		return err
	}
	s.failed = err != nil || slices.ContainsFunc(items, func(i item) bool { return !check(i) })
	return nil
}
