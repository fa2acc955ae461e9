package pipe

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
)

// A script that was saved on Windows has a CR at the end of each line. The
// kernel takes it for part of the interpreter's name, and a shell for part of
// the last word, which it may well print or assign without complaint.

// maxScript is the size of the largest file that is taken for a script.
const maxScript = 4 << 20

var (
	shebang    = regexp.MustCompile(`^(\x{FEFF})?#! */`)
	quoted     = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	operator   = regexp.MustCompile(`[|&;\n]|(^|[\s$<])\(`)
	strayCR    = regexp.MustCompile(`\r:|\\r['’"]|\^M`) // as shells and env show it in a name
	shellNames = []string{"sh", "bash", "dash", "ksh", "zsh", ".", "source"}
)

// Commands returns the words of each simple command in a shell script, leaving
// out what is quoted.
func Commands(script string) (commands [][]string) {
	script = strings.ReplaceAll(script, "\\\n", " ")
	for _, command := range operator.Split(quoted.ReplaceAllString(script, "_"), -1) {
		commands = append(commands, strings.Fields(strings.ReplaceAll(command, ")", " ")))
	}
	return commands
}

// MendScripts gives LF line ends to the shipped scripts that have CRLF: those
// that a command runs, and those known by a #! line or their extension. It
// refuses to run such a script that is not the task's own to change.
func MendScripts(t *mr.Task, commands ...[]string) error {
	var programs []string
	for _, words := range commands {
		if path := programOf(t, words); path != "" {
			programs = append(programs, path)
		}
	}
	if t.Dir != "" {
		err := filepath.WalkDir(t.Dir, func(path string, d fs.DirEntry, err error) error {
			if err != nil || !d.Type().IsRegular() { // an archive is a link
				return err
			}
			line := crlfLine(path)
			if line != nil && (shebang.Match(line) || slices.Contains(programs, path) || slices.Contains([]string{".sh", ".bash", ".awk", ".sed"}, filepath.Ext(path))) {
				_, _ = fmt.Fprintf(t.Log(), "drover: changed the line ends of %s from CRLF to LF\n", d.Name())
				return rewriteWithLF(path)
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("looking for scripts with CRLF line ends: %w", err)
		}
	}
	for _, path := range programs {
		if crlfLine(path) != nil {
			return mr.Fatal(fmt.Errorf("the script %s has CRLF line ends; save it with LF", strings.TrimPrefix(path, t.Dir+"/")))
		}
	}
	return nil
}

// programOf returns the file that a command runs, or has a shell run, or "".
func programOf(t *mr.Task, words []string) string {
	i := slices.IndexFunc(words, func(word string) bool {
		return !strings.Contains(word, "=") && !strings.HasPrefix(word, "-") && word != "exec" && !slices.Contains(shellNames, filepath.Base(word))
	})
	if i < 0 {
		return ""
	}
	folders := append([]string{t.Dir}, filepath.SplitList(t.Getenv("PATH"))...)
	if filepath.IsAbs(words[i]) {
		folders = []string{"/"}
	}
	return findFile(folders, words[i])
}

// findFile returns the first file of that name in the folders, or "".
func findFile(folders []string, name string) string {
	for _, folder := range folders {
		if path := filepath.Join(folder, name); isFile(path) {
			return path
		}
	}
	return ""
}

// startOf returns the first bytes of a file, or none if it cannot be read.
func startOf(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, 1024))
	return start
}

// crlfLine returns a file's first line if that is text and ends in CRLF.
func crlfLine(path string) []byte {
	start := startOf(path)
	line, _, ended := bytes.Cut(start, []byte("\n"))
	if !ended || !bytes.HasSuffix(line, []byte("\r")) || bytes.IndexByte(start, 0) >= 0 {
		return nil
	}
	if info, err := os.Stat(path); err != nil || info.Size() > maxScript {
		return nil
	}
	return line
}

// rewriteWithLF makes a new file, since the old one may be shared by a hard link.
func rewriteWithLF(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text = bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\uFEFF")), []byte("\r\n"), []byte("\n"))
	return errors.Join(os.Remove(path), os.WriteFile(path, text, 0o755))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
