package proc

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"sync"
)

const (
	tailBytes    = 8 << 10
	summaryLines = 5
	summaryBytes = 800
)

// A Tail keeps the end of what is written to it.
type Tail struct{ text []byte }

func (t *Tail) Write(p []byte) (int, error) {
	t.text = append(t.text, p[max(0, len(p)-tailBytes):]...)
	if len(t.text) > 2*tailBytes {
		t.text = t.text[:copy(t.text, t.text[len(t.text)-tailBytes:])]
	}
	return len(p), nil
}

// String returns the last few kilobytes.
func (t Tail) String() string { return string(t.text) }

// Summary returns the last few lines as one. It prefers lines that are not
// indented, because in most languages the others are stack frames. Of a Python
// traceback it keeps the frame that is the script's.
func (t Tail) Summary() string {
	var lines, indented []string
	var trace traceback
	lastFrame := -1
	for line := range strings.Lines(t.String()) {
		switch words := strings.Join(strings.Fields(line), " "); {
		case words == "":
		case line[0] == ' ' || line[0] == '\t':
			indented = append(indented, words)
			trace.read(words)
		default:
			if trace.frame != "" {
				if n := len(lines) - 1; n >= 0 && lines[n] == "Traceback (most recent call last):" {
					lines = lines[:n]
				}
				lines, lastFrame = append(lines, trace.frame), len(lines)
			}
			lines, trace = append(lines, words), traceback{}
		}
	}
	if lines == nil {
		lines = indented
	}
	from := max(0, len(lines)-summaryLines)
	if 0 <= lastFrame && lastFrame < from {
		lines[from] = lines[lastFrame]
	}
	summary := strings.Join(lines[from:], " | ")
	if len(summary) > summaryBytes {
		summary = summary[:summaryBytes/2] + " ... " + summary[len(summary)-summaryBytes/2:]
	}
	return strings.ToValidUTF8(summary, "\uFFFD")
}

var pythonFrame = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^File "(.+)", line (\d+)`) })

// A traceback finds the innermost of Python's frames, passing over those of libraries if it can.
type traceback struct {
	frame   string
	own     bool // frame is not a library's
	awaited bool // its line of code may come next
}

func (t *traceback) read(line string) {
	m := pythonFrame().FindStringSubmatch(line)
	if m == nil {
		if t.awaited {
			t.frame += fmt.Sprintf(": %.120s", line)
		}
		t.awaited = false
		return
	}
	file := m[1]
	library := strings.Contains(file, "/lib/python") || strings.Contains(file, "/lib64/python") ||
		strings.Contains(file, "-packages/") || strings.HasPrefix(file, "<frozen ")
	if t.awaited = !library || !t.own; t.awaited {
		t.frame, t.own = fmt.Sprintf("File %q, line %s", path.Base(file), m[2]), !library
	}
}
