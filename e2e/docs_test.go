package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/drover/infra/testenv"
)

func pages(t *testing.T) map[string]string {
	names, _ := filepath.Glob("../docs/*.md")
	texts := map[string]string{}
	for _, name := range append(names, "../README.md", "../CHANGELOG.md") {
		text, err := os.ReadFile(name)
		must(t, err)
		texts[name] = string(text)
	}
	return texts
}

// The commands after a "$ " prompt run in order, in a folder that stands for a fresh clone.
func TestCommandsInTheDocsRun(t *testing.T) {
	t.Parallel()
	prompts := regexp.MustCompile(`(?m)^\$ (.*)$`)
	for name, text := range pages(t) {
		commands := prompts.FindAllStringSubmatch(text, -1)
		if len(commands) == 0 {
			continue
		}
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			if strings.Contains(text, "python3") {
				testenv.Need(t, "python3")
			}
			u := newUser(t).with("PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"))
			root, err := filepath.Abs("..")
			must(t, err)
			u.shell(`cd "$1" && cp -R docs examples LICENSE README.md "$2"`, root, u.dir)
			for _, c := range commands {
				line := c[1]
				// A command fails the test even when it is piped into head.
				if r := u.command("sh", "-ec", line).begin().wait(); r.code != 0 || strings.Contains(r.stderr, "drover:") {
					t.Fatalf("%s: exit %d\n%s", line, r.code, r.stderr)
				}
			}
		})
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	t.Parallel()
	texts := pages(t)
	links, headings := regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`), regexp.MustCompile(`(?m)^#+ (.*)$`)
	anchor := func(heading string) string {
		return strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	}
	for name, text := range texts {
		for _, link := range links.FindAllStringSubmatch(text, -1) {
			target := name
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(name), link[1])
			}
			_, err := os.Stat(target)
			found := link[2] == ""
			for _, heading := range headings.FindAllStringSubmatch(texts[target], -1) {
				found = found || anchor(heading[1]) == link[2]
			}
			if err != nil || !found {
				t.Errorf("%s links to %s", name, link[0][1:])
			}
		}
	}
}

func TestTheManualStaysShort(t *testing.T) {
	t.Parallel()
	const limit = 170_000
	size := 0
	for name, text := range pages(t) {
		if strings.HasPrefix(name, "../docs/") {
			size += len(text)
		}
	}
	if size >= limit {
		t.Errorf("docs/ has %d bytes of text, and must stay under %d", size, limit)
	}
}
