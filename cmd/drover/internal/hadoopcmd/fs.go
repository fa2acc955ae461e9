package hadoopcmd

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/functions/hadoop"
	"example.com/drover/infra/taskfs"
)

// An fsCommand is one of the commands of "hadoop fs".
type fsCommand struct {
	flags    string // that it takes, as "f" or "t=VALUE"; those that its code does not look at mean nothing here
	operands string // for help
	least    int    // operands
	writes   bool
	run      func(s *shell, operands []string) error
}

func fsCommands() map[string]fsCommand {
	const threads = " t=N q=N"
	put := fsCommand{"f p l d" + threads, "LOCAL... [PATH]", 1, true, (*shell).put}
	get := fsCommand{"f p crc ignoreCrc" + threads, "PATH... [LOCAL]", 1, false, (*shell).get}
	return map[string]fsCommand{
		"ls":    {"R d h C t S r", "[PATH...]", 0, false, (*shell).list},
		"du":    {"s h v x", "[PATH...]", 0, false, (*shell).usage},
		"df":    {"h", "[PATH...]", 0, false, (*shell).free},
		"count": {"q u h v x", "PATH...", 1, false, (*shell).count},
		"stat":  {"", "[FORMAT] PATH...", 1, false, (*shell).describe},
		"cat":   {"ignoreCrc", "PATH...", 1, false, (*shell).cat},
		"text":  {"ignoreCrc", "PATH...", 1, false, (*shell).text},
		"head":  {"", "PATH", 1, false, (*shell).head},
		"tail":  {"f s=MILLISECONDS", "PATH", 1, false, (*shell).tail},
		"test":  {"e d f s z r w", "PATH", 1, false, (*shell).test},
		"get":   get, "copyToLocal": get,
		"getmerge": {"nl skip-empty-file", "PATH... LOCAL", 2, false, (*shell).getMerge},
		"put":      put, "copyFromLocal": put,
		"moveFromLocal": {"f p l d", "LOCAL... [PATH]", 1, true, (*shell).moveFromLocal},
		"appendToFile":  {"n", "LOCAL... PATH", 2, true, (*shell).appendTo},
		"mkdir":         {"p", "PATH...", 1, true, (*shell).mkdir},
		"touch":         {"a m c t=yyyyMMdd:HHmmss", "PATH...", 1, true, (*shell).touch},
		"touchz":        {"", "PATH...", 1, true, (*shell).touchEmpty},
		"cp":            {"f p d" + threads, "PATH... PATH", 2, true, (*shell).copy},
		"mv":            {"", "PATH... PATH", 2, true, (*shell).move},
		"rm":            {"r R f skipTrash", "PATH...", 1, true, (*shell).remove},
		"rmdir":         {"-ignore-fail-on-non-empty", "PATH...", 1, true, (*shell).removeEmpty},
		"setrep":        {"R w", "N PATH...", 2, true, (*shell).setReplicas},
		"chmod":         {"R", "MODE PATH...", 2, true, permit("a mode", modePattern)},
		"chown":         {"R", "[OWNER][:GROUP] PATH...", 2, true, permit("[owner][:group]", ownerPattern)},
		"chgrp":         {"R", "GROUP PATH...", 2, true, permit("a group", groupPattern)},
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
		words = append(words, "[-"+strings.Replace(flag, "=", " ", 1)+"]")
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
	ctx     context.Context
	name    string // of the command, as given
	flags   map[string]bool
	values  map[string]string // of the flags that take one
	paths   *resolver
	source  parser // of the operands that must exist
	hdfs    taskfs.Files
	view    *files.View
	client  *dfs.Client // nil in a task
	cluster func(context.Context) (api.Cluster, error)
	waits   func(context.Context) (stop func()) // tells what the server waits for
	in      io.Reader
	out     *bufio.Writer
	errs    io.Writer
	failed  bool
}

func (h *session) fs(ctx context.Context, args []string) int {
	options, args, err := genericOptions(args)
	if err != nil {
		return h.misuse("%v", err)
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
	s := &shell{
		ctx: ctx, name: given, flags: map[string]bool{implied: true}, values: map[string]string{},
		cluster: h.cluster, waits: h.tellWaits, in: h.in, out: bufio.NewWriterSize(h.out, 64<<10), errs: h.errs,
	}
	if args, err = s.parse(command, args[1:]); err == nil {
		err = h.connect(s, command, options, args)
	}
	if err == nil {
		err = command.run(s, args)
	}
	if errors.As(err, new(usageError)) {
		return h.misuse("-%s: %v; usage: %s", given, err, command.help(name))
	}
	if err == nil {
		err = s.out.Flush()
	}
	if s.report(err); s.failed {
		return 1
	}
	return 0
}

// genericOptions reads those that come before the command.
func genericOptions(args []string) (g generic, rest []string, err error) {
	g = newGeneric()
	for len(args) > 1 && strings.HasPrefix(args[0], "-") {
		flag, value, used := strings.TrimLeft(args[0], "-"), args[1], 2
		if len(flag) > 1 && flag[0] == 'D' {
			flag, value, used = "D", flag[1:], 1
		}
		if known, err := g.set(flag, value); !known || err != nil {
			return g, args, err
		}
		args = args[used:]
	}
	return g, args, nil
}

// A usageError says that a command was given wrongly.
type usageError string

func (e usageError) Error() string { return string(e) }

const errTooFew, errTooMany = usageError("Not enough arguments"), usageError("Too many arguments")

// parse reads a command's flags, and returns its operands.
func (s *shell) parse(c fsCommand, args []string) ([]string, error) {
	takesValue := map[string]bool{}
	for flag := range strings.FieldsSeq(c.flags) {
		name, _, valued := strings.Cut(flag, "=")
		takesValue[name] = valued
	}
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		flag := args[0][1:]
		valued, known := takesValue[flag]
		if flag == "-" {
			args = args[1:]
			break
		}
		if !known && s.name == "chmod" { // a mode, such as -w
			break
		}
		if !known {
			return nil, usageError("Illegal option -" + flag)
		}
		if s.flags[flag], args = true, args[1:]; valued && len(args) > 0 {
			s.values[flag], args = args[0], args[1:]
		}
	}
	if len(args) < c.least {
		return nil, errTooFew
	}
	return args, nil
}

// connect gives a shell its file system, unless the command is meant for another.
func (h *session) connect(s *shell, c fsCommand, options generic, operands []string) error {
	site, err := siteFS(h.confDir)
	if err == nil {
		s.paths, err = newResolver(site, options.properties()[hadoop.DefaultFS])
	}
	for i := 0; err == nil && i < len(operands); i++ {
		err = s.paths.checkHost(operands[i])
	}
	if err != nil {
		return err
	}
	system := new(files.System)
	if s.hdfs = taskfs.InTask(); s.hdfs == nil {
		s.client, err = h.dfs(s.ctx)
		s.hdfs, system.Bucket = taskfs.Direct(s.client), h.bucket
	} else if c.writes {
		err = errors.New("a task may only read files; its result is what it prints")
	}
	if system.DFS, s.view, s.source = s.hdfs, system.View(), s.readAddress; c.writes {
		s.source = s.dfsAddress
	}
	return err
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

// dfsAddress reads a path that must be in HDFS.
func (s *shell) dfsAddress(asked string) (address, error) {
	p, err := s.paths.remote(asked)
	switch {
	case err != nil || p.Kind == files.DFS:
		return p, err
	case p.origin == "":
		return p, pathError(asked, fmt.Errorf("is in the default file system %s, and hadoop fs works only in HDFS", s.paths.defaultFS))
	}
	return p, pathError(asked, errors.New("is not in HDFS; use -put, -get or drover fs"))
}

// readAddress reads a path that is in HDFS, or says where else it is.
func (s *shell) readAddress(asked string) (address, error) {
	if p, err := s.paths.remote(asked); p.origin != "" {
		return p, err
	}
	return s.dfsAddress(asked)
}

// A parser reads an operand.
type parser func(asked string) (address, error)

// An item is a file or a folder, and the operand that led to it.
type item struct {
	files.File
	from address
}

func (i item) String() string { return i.from.spell(i.At.Path) }

// expand returns what an operand matches, which is not nothing. As in Hadoop,
// wildcards match a leading dot.
func (s *shell) expand(operand string) ([]item, error) {
	p, err := s.source(operand)
	if err != nil {
		return nil, err
	}
	if operand == "-" && p.Kind == files.Local {
		return []item{{files.File{At: p.Location, Size: -1}, p}}, nil
	}
	pattern := p.Location
	pattern.Path = oneLevel(p.Path)
	matches, err := s.view.Glob(s.ctx, pattern, true)
	items := itemsOf(matches, p)
	if err == nil && len(items) == 0 {
		err = pathError(operand, errMissing)
	}
	return items, err
}

// walk visits what a folder holds, but for Drover's own folders.
func (s *shell) walk(dir item, deep bool, visit func(files.File)) error {
	each := func(f files.File) error {
		visit(f)
		return nil
	}
	wants := func(name string, folder bool) bool {
		return !folder || dir.At.IsInternal() || !dir.At.Join(name).IsInternal()
	}
	return s.view.Walk(s.ctx, dir.At, files.Visitor{File: each, Folder: each, Wants: wants, Shallow: !deep})
}

func (s *shell) children(dir item) ([]item, error) {
	var all []files.File
	err := s.walk(dir, false, func(f files.File) { all = append(all, f) })
	return itemsOf(all, dir.from), err
}

// itemsOf puts files in Hadoop's order. It leaves out Drover's own, unless they were asked for.
func itemsOf(all []files.File, from address) (items []item) {
	for _, f := range all {
		if from.IsInternal() || !f.At.IsInternal() {
			items = append(items, item{f, from})
		}
	}
	slices.SortFunc(items, func(a, b item) int { // by segments, in which a slash comes before all else
		x, y := a.At.Path, b.At.Path
		for x != "" && y != "" && x[0] == y[0] {
			x, y = x[1:], y[1:]
		}
		if x != "" && y != "" && (x[0] == '/' || y[0] == '/') {
			return cmp.Compare(strings.IndexByte(y[:1], '/'), strings.IndexByte(x[:1], '/'))
		}
		return strings.Compare(x, y)
	})
	return items
}

// gather returns what the operands match, and reports those that match nothing.
func (s *shell) gather(operands []string) []item {
	if len(operands) == 0 {
		operands = []string{"."}
	}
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
	return s.visit(s.gather(operands), fn)
}

func (s *shell) visit(items []item, fn func(item) error) error {
	for _, i := range items {
		if err := s.ctx.Err(); err != nil {
			return err
		}
		s.report(fn(i))
	}
	return nil
}

func (i item) name() string { return path.Base(i.At.Path) }
