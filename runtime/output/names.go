package output

import (
	"fmt"
	"strings"
)

const shownNames = 10

// Names counts files for a message, and keeps the first few.
type Names struct {
	Count int64
	first []string
}

// Add counts a file.
func (n *Names) Add(name string) {
	if n.Count++; len(n.first) < shownNames {
		n.first = append(n.first, name)
	}
}

func (n Names) String() string {
	text := strings.Join(n.first, ", ")
	if more := n.Count - int64(len(n.first)); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

// Remade is the note that tells of outputs which are replaced because they differ
// from what Drover wrote, or "" if there are none.
func (n Names) Remade(out string) string {
	if n.Count == 0 {
		return ""
	}
	return fmt.Sprintf("changed since Drover wrote them, and made again in %s: %v", out, n)
}
