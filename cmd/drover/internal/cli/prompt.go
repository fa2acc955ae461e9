package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/functions/sql"
)

// prompt runs the statements that are typed, until Ctrl-D.
func (q querier) prompt(ctx context.Context) error {
	q.Say("End a query with ; and Enter. Ctrl-C cancels it, and Ctrl-D leaves.")
	e := &editor{Writer: q.Stderr, keys: bufio.NewReader(os.Stdin)}
	e.lines = term.NewTerminal(e, "")
	for text := ""; ctx.Err() == nil; {
		line, err := e.readLine(ctx, text != "")
		switch {
		case errors.Is(err, io.EOF), text == "" && isFarewell(line):
			return nil
		case errors.Is(err, errLongLine):
			q.Say("%v", err)
			fallthrough
		case errors.Is(err, app.ErrInterrupted):
			text = ""
		case err != nil:
			return err
		default:
			text = q.runEnded(ctx, text+line+"\n")
		}
	}
	return ctx.Err()
}

func isFarewell(line string) bool {
	word := strings.ToLower(strings.Trim(line, " ;"))
	return word == "exit" || word == "quit" || word == `\q`
}

// runEnded runs the statements of a text that have ended, and returns the rest. Ctrl-C drops that too.
func (q querier) runEnded(ctx context.Context, text string) string {
	for {
		statement, rest, ended := sql.Cut(strings.TrimLeft(text, " \n;"))
		if text = rest; !ended {
			if strings.HasPrefix(text, "--") && strings.Count(text, "\n") == 1 {
				return ""
			}
			return text
		}
		running, stop := app.Interruptible(ctx)
		if err := errors.Join(q.run(running, statement), q.Close(ctx)); err != nil {
			q.Say("%v", err)
		}
		cancelled := running.Err() != nil
		if stop(); cancelled {
			return ""
		}
	}
}

// An editor reads lines from the terminal, with editing and history.
type editor struct {
	io.Writer
	lines *term.Terminal
	keys  *bufio.Reader

	typed       string // keys that are given in place of the last one
	interrupted bool
}

// longestLine is where package term stops taking characters.
const longestLine = 4096

var errLongLine = errors.New("that line is too long for the prompt: break it, or use -f")

// readLine fails with app.ErrInterrupted after Ctrl-C. Only meanwhile is the terminal raw.
func (e *editor) readLine(ctx context.Context, continued bool) (string, error) {
	fd := int(os.Stdin.Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, state) }()
	if width, height, _ := term.GetSize(fd); width > 0 {
		_ = e.lines.SetSize(width, height) // the line is only drawn less well
	}
	if e.lines.SetPrompt("sql> "); continued {
		e.lines.SetPrompt("...> ")
	}
	var line string
	done := make(chan error, 1)
	go func() {
		var err error
		e.interrupted = false
		line, err = e.lines.ReadLine()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err = <-done:
	}
	switch {
	case err != nil:
		_, _ = io.WriteString(e, "\r\n")
	case e.interrupted:
		err = app.ErrInterrupted
	case utf8.RuneCountInString(line) >= longestLine:
		err = errLongLine
	}
	return line, err
}

// Read gives one key at a time. Package term would take Ctrl-C for the end of the input, and drop a tab.
func (e *editor) Read(p []byte) (int, error) {
	const ctrlC, ctrlE, ctrlU = "\x03", "\x05", "\x15"
	if e.typed == "" {
		key, err := e.keys.ReadByte()
		if err != nil {
			return 0, err
		}
		switch e.typed = string([]byte{key}); e.typed {
		case ctrlC:
			e.typed, e.interrupted = ctrlE+ctrlU+"\r", true
		case "\t":
			e.typed = " "
		}
	}
	n := copy(p, e.typed)
	e.typed = e.typed[n:]
	return n, nil
}
