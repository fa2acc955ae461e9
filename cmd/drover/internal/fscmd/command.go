// Package fscmd is "drover fs".
package fscmd

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/object"
	"example.com/drover/cmd/drover/internal/app"
)

// flags are the values of every command's flags.
type flags struct {
	json, overwrite, recursive, all, itself, human bool
	force, skipTrash, merge                        bool
	takeOver                                       bool
	repair, rebuild, quick, cancel, now            bool
}

type command struct {
	use, short, long string
	args             cobra.PositionalArgs
	run              func(*session, []string) error
	flags            func(*pflag.FlagSet)
}

const about = `Work with dfs://, Drover's replicated block store. ls, cat, du, cp and get also
take s3://BUCKET/KEY.

A path is dfs:///PATH or, except for put and get, just /PATH. It may be a pattern
with *, ?, [a-z], {a,b} and **; quote it, so that the shell leaves it alone.`

const copyRules = `As with cp -r, a source goes inside DEST if that is a folder, and otherwise becomes
DEST. SOURCE/ means the folder's contents. Missing parents are made.`

func (f *flags) commands() []command {
	overwrite := func(set *pflag.FlagSet) { set.BoolVar(&f.overwrite, "overwrite", false, "replace files that differ") }
	human := func(set *pflag.FlagSet) {
		set.BoolVarP(&f.human, "human", "h", false, "show sizes such as 1.5 GiB")
		set.Bool("help", false, "show this help")
	}
	one, two := cobra.MinimumNArgs(1), cobra.MinimumNArgs(2)
	return []command{
		{"put SOURCE... dfs:///DEST", "Upload local files, s3:// objects or standard input (-)", copyRules + `

Everything appears at once or not at all. After an interruption, the same command
sends only what is missing. Files that are there already are skipped.
--replicas and --block-size apply to the new files.`, two, (*session).put, overwrite},
		{"get SOURCE... [DEST]", "Download files and folders from dfs:// or s3://", copyRules + `

With --merge, DEST is one file, or - for standard output, and SOURCE may be local
too. It gets the parts of a result in order and unpacked, and a table's header once.`, one, (*session).get, func(set *pflag.FlagSet) {
			set.BoolVar(&f.merge, "merge", false, "write a result as one file")
			overwrite(set)
		}},
		{"cat PATH...", "Print files, or the files in a folder that a job would read", "", one, (*session).cat, nil},
		{"ls [PATH...]", "List files: size, replicas, time and path", "", nil, (*session).ls, func(set *pflag.FlagSet) {
			set.BoolVarP(&f.recursive, "recursive", "R", false, "list folders within folders")
			set.BoolVarP(&f.all, "all", "a", false, "include names that begin with a dot")
			set.BoolVarP(&f.itself, "directory", "d", false, "list folders themselves, not their contents")
			set.BoolP("long", "l", true, "")
			set.Lookup("long").Hidden = true // out of habit; there is no other form
			human(set)
		}},
		{"stat PATH...", "Describe files, with each block's replicas", "", one, (*session).stat, nil},
		{"du [PATH...]", "Show the size of a folder and of each thing in it", "", nil, (*session).du, func(set *pflag.FlagSet) {
			set.BoolVarP(&f.itself, "summarize", "s", false, "show only totals")
			human(set)
		}},
		{"mkdir PATH...", "Make folders, and their parents", "", one, (*session).mkdir, func(set *pflag.FlagSet) {
			set.BoolP("parents", "p", true, "")
			set.Lookup("parents").Hidden = true
		}},
		{"mv SOURCE... DEST", "Move or rename files and folders", copyRules, two, (*session).mv, overwrite},
		{"cp SOURCE... DEST", "Copy files and folders among dfs://, s3:// and local folders", copyRules + `

Within dfs:// a copy shares its blocks. A local path is relative, or file:///PATH.
Files that are there already are skipped, so the same command finishes a copy.`, two, (*session).cp, func(set *pflag.FlagSet) {
			set.BoolP("recursive", "r", true, "")
			set.Lookup("recursive").Hidden = true
			overwrite(set)
		}},
		{"rm PATH...", "Move files and folders to the trash, for a day", "", one, (*session).rm, func(set *pflag.FlagSet) {
			set.BoolVarP(&f.recursive, "recursive", "r", false, "remove folders that hold anything")
			set.BoolVarP(&f.force, "force", "f", false, "pass over missing paths")
			set.BoolVar(&f.skipTrash, "skip-trash", false, "remove for good")
		}},
		{"trash", "List what has been removed or replaced, newest first", "`drover fs rm -r /.trash` empties the trash.", cobra.NoArgs, (*session).trash, human},
		{"restore PATH...", "Bring back what was last removed at a path", "For an earlier removal, give its path under /.trash.", one, (*session).restore, overwrite},
		{"setrep N PATH...", "Set how many replicas files have, and wait until they do", "", two, (*session).setrep, nil},
		{"fsck [PATH]", "Read every replica, and name the files that are damaged", "The exit code is 1 if there is damage.", cobra.MaximumNArgs(1), (*session).fsck, func(set *pflag.FlagSet) {
			set.BoolVar(&f.repair, "repair", false, "mend what can be mended")
			set.BoolVar(&f.quick, "quick", false, "check only that replicas are there, with the right size")
			set.BoolVar(&f.rebuild, "rebuild", false, "first restore a lost or stale namespace from the stores; implies --quick")
			set.BoolVar(&f.takeOver, "take-over", false, "with --rebuild: take the stores from a server or data folder that is gone for good")
		}},
		{"rebalance", "Even out the stores, after adding one", "", cobra.NoArgs, (*session).rebalance, nil},
		{"drain STORE|HOST...", "Move every replica off a store, before removing it", "", one, (*session).drain, func(set *pflag.FlagSet) {
			set.BoolVar(&f.cancel, "cancel", false, "use the store again")
		}},
		{"gc", "Reclaim space now, rather than in the background", "", cobra.NoArgs, (*session).gc, func(set *pflag.FlagSet) {
			set.BoolVar(&f.now, "now", false, "also take what went out of use in the last hour, which a listing or download may still be reading")
		}},
	}
}

// beyondDFS are the commands that may not need dfs://.
var beyondDFS = []string{"ls", "cat", "du", "cp", "get"}

// Command returns "drover fs".
func Command(a *app.App) *cobra.Command {
	top := &cobra.Command{Use: "fs", Short: "Work with files in the block store and in buckets", Long: about}
	f := new(flags)
	for _, c := range f.commands() {
		cmd := &cobra.Command{Use: c.use, Short: c.short, Args: c.args, RunE: func(cmd *cobra.Command, args []string) error {
			buckets, err := a.Buckets()
			if err != nil {
				return err
			}
			system := &files.System{Bucket: buckets}
			s := &session{app: a, view: system.View(), flags: *f, ctx: cmd.Context(), in: cmd.InOrStdin(), out: bufio.NewWriterSize(a.Stdout, 64<<10)}
			if !slices.Contains(beyondDFS, cmd.Name()) {
				if err := s.connect(); err != nil {
					return err
				}
			}
			err = c.run(s, args)
			return explain(cmp.Or(err, s.out.Flush()))
		}}
		if c.long != "" {
			cmd.Long = c.short + ".\n\n" + c.long
		}
		if c.flags != nil {
			c.flags(cmd.Flags())
		}
		if cmd.Name() != "cat" {
			cmd.Flags().BoolVar(&f.json, "json", false, "print the result as JSON")
		}
		top.AddCommand(cmd)
	}
	return top
}

// explain turns an error that changed nothing, and is the user's to mend, into a refusal.
func explain(err error) error {
	switch {
	case object.IsFull(err) && strings.Contains(err.Error(), "store "):
		return fmt.Errorf("%w; %s", err, app.MakeRoom)
	case errors.Is(err, fs.ErrExist):
		message := err.Error()
		if strings.Contains(message, namespace.Differs) {
			message += "; --overwrite replaces it"
		}
		return &files.Refusal{Message: message, Conflict: true}
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrInvalid):
		return &files.Refusal{Message: err.Error()}
	}
	return err
}
