package e2e

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

// A terminal has drover running in it.
type terminal struct {
	*command
	keys   *os.File
	screen syncBuffer
	seen   int // of the screen
}

func (u *user) terminal(args ...string) *terminal {
	u.t.Helper()
	keys, tty, err := pty.Open()
	must(u.t, err)
	must(u.t, pty.Setsize(keys, &pty.Winsize{Rows: 24, Cols: 200}))
	u.t.Cleanup(func() { _ = keys.Close() })
	term := &terminal{command: u.command(append([]string{binary}, args...)...), keys: keys}
	term.Stdin, term.Stdout, term.Stderr, term.SysProcAttr = tty, tty, tty, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	term.begin()
	must(u.t, tty.Close())
	go func() { _, _ = io.Copy(&term.screen, keys) }()
	return term
}

// shows waits for some text to follow what has been seen.
func (term *terminal) shows(text string) {
	term.t.Helper()
	defer func() {
		if term.t.Failed() {
			term.t.Logf("the screen:\n%s", term.screen.String())
		}
	}()
	eventually(term.t, "the terminal shows "+text, func() bool {
		before, _, found := strings.Cut(strings.ReplaceAll(term.screen.String(), "\r", "")[term.seen:], text)
		if found {
			term.seen += len(before) + len(text)
		}
		return found
	})
}

// answer types at a prompt.
func (term *terminal) answer(prompt, keys string) {
	term.t.Helper()
	term.shows(prompt)
	_, err := term.keys.WriteString(keys)
	must(term.t, err)
}

func TestSQLOnATerminal(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.terminal("sql", `FROM (VALUES ('日本', 5, E'\x1b[2J\n'), (NULL, 1234, 'NULL'), ('', NULL, 'x')) t(name, n, s)`).shows(`name     n  s
----  ----  ---------
日本     5  \x1b[2J\n
NULL  1234  "NULL"
      NULL  x
(3 rows)
`)
	u.terminal("sql", "FROM range(5000)").shows("  999\n(the first 1000 of 5000 rows; --max-rows 0 shows all)\n")
	u.terminal("sql", "SELECT range AS n FROM range(1001)", "--max-rows", "0").shows("999\n   n\n----\n1000\n(1001 rows)\n")
	u.terminal("sql", "SELECT 1 AS a, 2 AS b", "--format", "csv").shows("a,b\n1,2\n")
	u.terminal("sql", "SELECT 1", "--format", "parquet").shows("not printed on a terminal")
	u.terminal("run", "sql", "--query", "SELECT 1", "--format", "xlsx", "-o", "-").shows("not printed on a terminal")
}

func TestSQLPrompt(t *testing.T) {
	everywhere(t, false, func(u *user, _ []string) {
		const up, ctrlC, ctrlD = "\x1b[A", "\x03", "\x04"
		u.write("t.csv", "n\n20\n")
		term := u.terminal("sql", "--tables", ".")
		term.answer("sql> ", "SELECT\t'a;' || -- b;\r")
		term.answer("...> ", "n AS s FROM t; SELECT nope;\r")
		term.shows("a;20\n(1 row)\n")
		term.shows("line 1, column 8: ")
		term.answer("sql> ", "SELECT 'dropped\r")
		term.answer("...> ", "and this"+ctrlC)
		term.answer("sql> ", "SELECT 6 * 7 AS n;\r")
		term.shows("42\n")
		term.answer("sql> ", "SELECT count(*) FROM range(1000000000000) WHERE random() < 0; SELECT 1;\r")
		term.answer("%", ctrlC) // of the progress bar
		term.shows("the query was cancelled")
		term.answer("sql> ", up+up+"\r")
		term.shows("42\n")
		term.answer("sql> ", ctrlD)
		if code := term.wait().code; code != 0 {
			u.t.Errorf("exit %d", code)
		}
		if jobs := u.ok("job", "ls").stdout; strings.Count(jobs, "\n") != 4 || strings.Count(jobs, "succeeded") != 3 {
			u.t.Errorf("the jobs are\n%s", jobs)
		}
	})
}
