// Package mask hides secrets in text. Apply it before the text is cut, joined or
// quoted, since a piece of a secret is not recognised.
package mask

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Stars stands for a secret.
const Stars = "***"

const (
	// minPart is the length from which a line of a secret, its encoding, or its start at the end of a stream is hidden too.
	minPart = 4
	// minWord is the same for a word of it, which is more likely to be any other text's too.
	minWord = 8
)

// A Mask hides some values. A nil one hides nothing. It is safe for concurrent use.
type Mask struct{ forms [][]byte }

// New returns the mask of some values, or nil if there are none.
func New(values []string) *Mask {
	var forms []string
	for _, value := range values {
		trimmed := strings.TrimSpace(value)
		if trimmed == "" {
			continue
		}
		forms = append(forms, trimmed)
		for _, form := range spellings(value) {
			if form = strings.TrimSpace(form); len(form) >= minPart {
				forms = append(forms, form)
			}
		}
	}
	if len(forms) == 0 {
		return nil
	}
	slices.Sort(forms)
	m := new(Mask)
	for _, form := range slices.Compact(forms) {
		m.forms = append(m.forms, []byte(form))
	}
	return m
}

// spellings lists how programs commonly print a value: by lines or words, quoted by a shell
// or a language, in a URL, and in base64 at any offset, as in a header for basic authentication.
func spellings(value string) []string {
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	inJSON, _ := json.Marshal(value)
	forms := append(strings.Split(value, "\n"),
		strings.Join(strings.Fields(value), " "), strings.ReplaceAll(value, "'", `'\''`),
		inner(strconv.Quote(value)), inner(string(inJSON)),
		url.QueryEscape(value), url.PathEscape(value), strings.ReplaceAll(url.QueryEscape(value), "+", "%20"), url.UserPassword("", value).String()[1:])
	forms = append(forms, slices.DeleteFunc(strings.Fields(value), func(word string) bool { return len(word) < minWord })...)
	for skip := range min(3, len(value)) {
		if whole := (len(value) - skip) / 3 * 3; whole >= 6 { // less would hide much else
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(value[skip:skip+whole])))
		}
	}
	return forms
}

// String returns a whole text with its secrets hidden.
func (m *Mask) String(text string) string {
	if m == nil {
		return text
	}
	return string(m.Bytes([]byte(text)))
}

// Bytes is String for bytes, which it does not change.
func (m *Mask) Bytes(text []byte) []byte {
	if m == nil {
		return text
	}
	shown, _ := m.hide(text, len(text), 0)
	return shown
}

// hide returns what to show of text[:end], of which the first so many bytes are hidden
// already, and how many after end are then. Secrets that overlap share their stars.
func (m *Mask) hide(text []byte, end, hidden int) (shown []byte, beyond int) {
	var spans [][2]int
	for _, form := range m.forms {
		for at := 0; at < end; at++ {
			i := bytes.Index(text[at:], form)
			if at += i; i < 0 || at >= end {
				break
			}
			spans = append(spans, [2]int{at, at + len(form)})
		}
	}
	slices.SortFunc(spans, func(a, b [2]int) int { return a[0] - b[0] })
	for _, span := range spans {
		if span[0] >= hidden {
			shown = append(append(shown, text[hidden:span[0]]...), Stars...)
		}
		hidden = max(hidden, span[1])
	}
	return append(shown, text[min(hidden, end):end]...), max(hidden-end, 0)
}

// unfinished returns where the longest end of text starts that more bytes could make a secret.
func (m *Mask) unfinished(text []byte) int {
	first := len(text)
	for _, form := range m.forms {
		for at := max(len(text)-len(form)+1, 0); at < first; at++ {
			if text[at] == form[0] && bytes.HasPrefix(form, text[at:]) {
				first = at
			}
		}
	}
	return first
}

// A Writer hides secrets in one stream, however its writes cut them. It holds
// back what may be the start of one until more comes, or until Flush.
type Writer struct {
	mask   *Mask
	to     io.Writer
	held   []byte
	hidden int // of held
}

// Writer returns a writer that passes each write on as one, which may be empty.
func (m *Mask) Writer(to io.Writer) *Writer { return &Writer{mask: m, to: to} }

func (w *Writer) Write(p []byte) (int, error) {
	if w.mask == nil {
		return w.to.Write(p)
	}
	w.held = append(w.held, p...)
	end := w.mask.unfinished(w.held)
	shown, hidden := w.mask.hide(w.held, end, w.hidden)
	w.held, w.hidden = append(w.held[:0], w.held[end:]...), hidden
	_, err := w.to.Write(shown)
	return len(p), err
}

// Flush ends the stream. A secret that the end has cut short is hidden too.
func (w *Writer) Flush() (err error) {
	switch {
	case len(w.held) == 0:
	case len(w.held) < minPart:
		shown, _ := w.mask.hide(w.held, len(w.held), w.hidden)
		_, err = w.to.Write(shown)
	case w.hidden == 0:
		_, err = io.WriteString(w.to, Stars)
	}
	w.held, w.hidden = nil, 0
	return err
}
