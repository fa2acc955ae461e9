package pipe

import (
	"os/exec"
	"path/filepath"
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
