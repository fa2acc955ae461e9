package pipe

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
)

// bashPrelude makes a failure before the last command of any pipeline end the
// script, and forgives status 141 there: SIGPIPE only means that a later
// command, such as head, has read enough. It is one line, so that bash's
// messages give the user's own line numbers.
const bashPrelude = `set -E -o pipefail; ` +
	`drover_check() { drover_cut=; ` +
	`while [ $# -gt 1 ]; do case $1 in 0) ;; 141) drover_cut=1 ;; *) exit $1 ;; esac; shift; done; ` +
	`[ $1 = 0 ] || drover_cut=; }; ` +
	`trap 'drover_check "${PIPESTATUS[@]}"' ERR; ` +
	`trap '[ $? = 141 ] && [ "${drover_cut-}" ] && exit 0' EXIT; `

// shPrelude refuses to run a pipeline in a shell that would hide its failures.
const shPrelude = `command set -o pipefail 2>/dev/null || ` +
	`{ echo "a command with | needs bash on the worker" >&2; exit 127; }; `

// Shell returns the command that runs a script in bash or, where there is none,
// in sh. Shipped programs are found after those on the PATH.
func Shell(t *mr.Task, role, script string) *Command {
	c := &Command{Role: role, CounterSeparator: "."}
	if path := t.Getenv("PATH"); path != "" {
		c.Env = []string{"PATH=" + path + string(filepath.ListSeparator) + t.Dir}
	}
	if c.Args = plainCommand(t, script); c.Args != nil {
		c.Env = append(c.Env, "PWD="+t.Dir)
		return c
	}
	if bash, err := exec.LookPath("bash"); err == nil {
		c.Args = []string{bash, "-c", bashPrelude + script, "bash"}
		return c
	}
	if strings.Contains(script, "|") {
		script = shPrelude + script
	}
	c.Args = []string{"/bin/sh", "-c", script}
	return c
}

var (
	plainWord   = regexp.MustCompile(`(?:[-\w./+:,@%=]|'[^']*')+`)
	plainScript = regexp.MustCompile(`^\w[-\w.+]*( +` + plainWord.String() + `)* *$`)
	// These words of the shell's own are programs too, on some systems.
	builtins = strings.Fields("alias bg cd command echo false fc fg getopts hash jobs kill printf pwd read test time true type ulimit umask unalias wait")
)

// plainCommand returns the arguments of a script that only starts a compiled
// program on the PATH, or else nil. For a small file, starting a shell would
// take as long as all the rest.
func plainCommand(t *mr.Task, script string) []string {
	if !plainScript.MatchString(script) {
		return nil
	}
	words := plainWord.FindAllString(script, -1)
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, "'", "")
	}
	folders := filepath.SplitList(t.Getenv("PATH"))
	if slices.Contains(builtins, words[0]) || slices.ContainsFunc(folders, func(dir string) bool { return !filepath.IsAbs(dir) }) {
		return nil
	}
	path, err := exec.LookPath(findFile(folders, words[0]))
	if err != nil || !bytes.HasPrefix(startOf(path), []byte("\x7fELF")) {
		return nil
	}
	return append([]string{path}, words[1:]...)
}

// Program returns the command that runs words as they are. A shipped program
// comes before one on the PATH.
func Program(t *mr.Task, role string, words []string) *Command {
	// The shell only searches the task's PATH, and runs a script that has no #! line.
	args := []string{"/bin/sh", "-c", `exec "$@"`, "sh", words[0]}
	if shipped := filepath.Join(t.Dir, words[0]); !filepath.IsAbs(words[0]) && isFile(shipped) {
		args[len(args)-1] = shipped
	}
	return &Command{Role: role, Args: append(args, words[1:]...)}
}
