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
)

// There are no owners or permissions; these are shown in their place.
const group = "supergroup"

func (i item) mode() (symbolic, octal string) {
	if i.Dir {
		return "rwxr-xr-x", "755"
	}
	return "rw-r--r--", "644"
}

// length is the size as Hadoop gives it: 0 for a folder.
func (i item) length() int64 {
	if i.Dir {
		return 0
	}
	return i.Size
}

func (s *shell) list(operands []string) error {
	owner := userName()
	show := func(i item) {
		kind, replicas := "-", strconv.Itoa(i.Replicas)
		if i.Dir {
			kind, replicas = "d", "-"
		}
		if mode, _ := i.mode(); !s.flags["C"] {
			s.printf("%s%s %3s %s %s %10s %s ", kind, mode, replicas, owner, group, s.size(i.length()), i.Modified.Local().Format("2006-01-02 15:04"))
		}
		s.printf("%s\n", i)
	}
	var contents func(dir item) error
	contents = func(dir item) error {
		items, err := s.children(dir)
		if len(items) > 0 && !s.flags["R"] && !s.flags["C"] {
			s.printf("Found %d items\n", len(items))
		}
		for _, i := range s.sorted(items) {
			if show(i); i.Dir && s.flags["R"] {
				err = cmp.Or(err, contents(i))
			}
		}
		return err
	}
	return s.visit(s.sorted(s.gather(operands)), func(i item) error {
		if i.Dir && !s.flags["d"] {
			return contents(i)
		}
		show(i)
		return nil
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
		slices.SortStableFunc(items, func(a, b item) int { return sign * b.Modified.Compare(a.Modified) })
	case s.flags["S"]:
		slices.SortStableFunc(items, func(a, b item) int { return sign * cmp.Compare(b.length(), a.length()) })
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
	if !top.Dir {
		sum.files++
		sum.bytes += top.Size
		sum.replicaBytes += top.Size * int64(top.Replicas)
		return nil
	}
	sum.folders++
	items, err := s.children(top)
	for i := 0; err == nil && i < len(items); i++ {
		err = s.summarize(sum, items[i])
	}
	return err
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
		if top.Dir && !s.flags["s"] {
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
	return s.each(operands, func(i item) error {
		kind, name := "regular file", strings.TrimPrefix(i.name(), "/")
		if i.Dir {
			kind = "directory"
		}
		symbolic, octal := i.mode()
		date, ms := i.Modified.UTC().Format(time.DateTime), i.Modified.UnixMilli()
		fields := map[string]any{
			"a": octal, "A": symbolic, "b": i.length(), "F": kind, "g": group, "n": name, "o": i.BlockSize,
			"r": i.Replicas, "u": userName(), "x": date, "X": ms, "y": date, "Y": ms,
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
		"d": func(i item) bool { return i.Dir },
		"f": func(i item) bool { return !i.Dir },
		"s": func(i item) bool { return !i.Dir && i.Size > 0 },
		"z": func(i item) bool { return i.Dir || i.Size == 0 },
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
