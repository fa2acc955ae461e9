package hadoopcmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/drover/blocks/dfs"
	"example.com/drover/infra/taskfs"
	"example.com/drover/runtime/location"
)

// An fsCommand is one of the commands of "hadoop fs".
type fsCommand struct {
	flags    string // that it takes; those that its code does not look at mean nothing here
	operands string // for help
	least    int    // operands
	writes   bool
	run      func(s *shell, operands []string) error
}

func fsCommands() map[string]fsCommand {
	put := fsCommand{"f p l d", "LOCAL... [PATH]", 1, true, (*shell).put}
	get := fsCommand{"f p crc ignoreCrc", "PATH... [LOCAL]", 1, false, (*shell).get}
	return map[string]fsCommand{
		"ls":   {"R d h C", "[PATH...]", 0, false, (*shell).list},
		"du":   {"s h", "[PATH...]", 0, false, (*shell).usage},
		"cat":  {"ignoreCrc", "PATH...", 1, false, (*shell).cat},
		"text": {"ignoreCrc", "PATH...", 1, false, (*shell).text},
		"test": {"e d f s z", "PATH", 1, false, (*shell).test},
		"get":  get, "copyToLocal": get,
		"getmerge": {"nl skip-empty-file", "PATH... LOCAL", 2, false, (*shell).getMerge},
		"put":      put, "copyFromLocal": put,
		"mkdir":  {"p", "PATH...", 1, true, (*shell).mkdir},
		"touchz": {"", "PATH...", 1, true, (*shell).touch},
		"cp":     {"f p d", "PATH... PATH", 2, true, (*shell).copy},
		"mv":     {"", "PATH... PATH", 2, true, (*shell).move},
		"rm":     {"r R f skipTrash", "PATH...", 1, true, (*shell).remove},
		"setrep": {"R w", "N PATH...", 2, true, (*shell).setReplicas},
	}
}

// expandOld spells out the commands that stand for another with a flag.
func expandOld(name string) (command, flag string) {
	switch name {
	case "lsr":
		return "ls", "R"
	case "rmr":
		return "rm", "r"
	case "dus":
		return "du", "s"
	}
	return name, ""
}

func (c fsCommand) help(name string) string {
	words := []string{"hadoop fs -" + name}
	for flag := range strings.FieldsSeq(c.flags) {
		words = append(words, "[-"+flag+"]")
	}
	return strings.Join(append(words, c.operands), " ")
}

func fsHelp() string {
	var help strings.Builder
	commands := fsCommands()
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		help.WriteString("  " + commands[name].help(name) + "\n")
	}
	return help.String()
}

// A shell is one run of "hadoop fs".
type shell struct {
	ctx    context.Context
	name   string // of the command, as given
	flags  map[string]bool
	files  taskfs.Files
	client *dfs.Client // nil in a task
	in     io.Reader
	out    *bufio.Writer
	errs   io.Writer
	failed bool
}

func (h *session) fs(ctx context.Context, args []string) int {
	for len(args) > 0 && strings.HasPrefix(args[0], "-D") { // properties concern only jobs
		if args[0] == "-D" && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	if len(args) == 0 {
		return h.misuse("Usage:\n%s", strings.TrimSuffix(fsHelp(), "\n"))
	}
	if args[0] == "-help" || args[0] == "--help" || args[0] == "-usage" {
		_, _ = fmt.Fprint(h.out, "Usage:\n"+fsHelp())
		return 0
	}
	given := strings.TrimPrefix(args[0], "-")
	name, implied := expandOld(given)
	command, ok := fsCommands()[name]
	if !ok || given == args[0] {
		return h.misuse("%s: Unknown command; hadoop fs -help lists those of Drover", args[0])
	}
	s := &shell{ctx: ctx, name: given, flags: map[string]bool{implied: true}, in: h.in, out: bufio.NewWriterSize(h.out, 64<<10), errs: h.errs}
	for args = args[1:]; len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-'; {
		flag := args[0][1:]
		if args = args[1:]; flag == "-" {
			break
		}
		if !slices.Contains(strings.Fields(command.flags), flag) {
			return h.misuse("-%s: Illegal option -%s; usage: %s", given, flag, command.help(name))
		}
		s.flags[flag] = true
	}
	if len(args) < command.least {
		return h.misuse("-%s: Not enough arguments; usage: %s", given, command.help(name))
	}

	var err error
	if s.files = taskfs.InTask(); s.files == nil {
		if s.client, err = h.dfs(ctx); err == nil {
			s.files = taskfs.Direct(s.client)
		}
	} else if command.writes {
		err = errors.New("a task may only read files; its result is what it prints")
	}
	if err == nil {
		err = command.run(s, args)
	}
	if err == nil {
		err = s.out.Flush()
	}
	if s.report(err); s.failed {
		return 1
	}
	return 0
}

func (s *shell) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(s.out, format, args...) // Flush reports it
}

// report prints an error, after which the command may go on.
func (s *shell) report(err error) {
	if err != nil {
		s.failed = true
		_ = s.out.Flush()
		_, _ = fmt.Fprintf(s.errs, "%s: %v\n", s.name, err)
	}
}

// Hadoop's words, which scripts look for.
var (
	errMissing = errors.New("No such file or directory") //nolint:staticcheck
	errExists  = errors.New("File exists")               //nolint:staticcheck
	errIsDir   = errors.New("Is a directory")            //nolint:staticcheck
	errNotDir  = errors.New("Is not a directory")        //nolint:staticcheck
)

func pathError(path string, err error) error { return fmt.Errorf("`%s': %w", path, err) }

// dfsPlace reads a path that must be in HDFS.
func dfsPlace(asked string) (place, error) {
	p, err := remotePlace(asked)
	if err == nil && p.Kind != location.DFS {
		err = pathError(asked, errors.New("is not in HDFS; use -put, -get or drover fs"))
	}
	return p, err
}

// An item is an entry, and the operand that led to it.
type item struct {
	taskfs.Entry
	from place
}

func (i item) String() string { return i.from.spell(i.Path) }

// expand returns what an operand matches, which is not nothing.
func (s *shell) expand(operand string) ([]item, error) {
	p, err := dfsPlace(operand)
	if err != nil {
		return nil, err
	}
	entries, err := s.files.Glob(s.ctx, p.Path)
	if err == nil && len(entries) == 0 {
		err = pathError(operand, errMissing)
	}
	return itemsOf(entries, p), err
}

func (s *shell) children(dir item) ([]item, error) {
	entries, err := s.files.List(s.ctx, dir.Path)
	return itemsOf(entries, dir.from), err
}

func itemsOf(entries []taskfs.Entry, from place) []item {
	items := make([]item, len(entries))
	for i, e := range entries {
		items[i] = item{e, from}
	}
	return items
}

// gather returns what the operands match, and reports those that match nothing.
func (s *shell) gather(operands []string) []item {
	var all []item
	for _, operand := range operands {
		items, err := s.expand(operand)
		s.report(err)
		all = append(all, items...)
	}
	return all
}

// each calls fn for what the operands match, going on after errors as Hadoop does.
func (s *shell) each(operands []string, fn func(item) error) error {
	if len(operands) == 0 {
		operands = []string{"."}
	}
	for _, i := range s.gather(operands) {
		if err := s.ctx.Err(); err != nil {
			return err
		}
		s.report(fn(i))
	}
	return nil
}

func (i item) name() string { return path.Base(i.Path) }
