package proc

import "strings"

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
// indented, because in most languages the others are stack frames.
func (t Tail) Summary() string {
	var lines, indented []string
	for line := range strings.Lines(t.String()) {
		switch words := strings.Join(strings.Fields(line), " "); {
		case words == "":
		case line[0] == ' ' || line[0] == '\t':
			indented = append(indented, words)
		default:
			lines = append(lines, words)
		}
	}
	if lines == nil {
		lines = indented
	}
	summary := strings.Join(lines[max(0, len(lines)-summaryLines):], " | ")
	if len(summary) > summaryBytes {
		summary = summary[:summaryBytes/2] + " ... " + summary[len(summary)-summaryBytes/2:]
	}
	return strings.ToValidUTF8(summary, "\uFFFD")
}
