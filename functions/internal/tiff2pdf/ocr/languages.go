package ocr

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/proc"
)

const (
	program      = "tesseract"
	oldest       = 5     // earlier releases hold a page's result back until the next
	orientations = "osd" // is listed among the languages, but is none
	maxLanguages = 16
)

// languageName admits nothing that Tesseract could take for an option or a path of the user's.
var languageName = regexp.MustCompile(`^(script/)?[A-Za-z][A-Za-z0-9_]{0,39}$`)

// Languages checks a user's list, whose items may themselves be joined by "+", and
// returns it as Tesseract spells it.
func Languages(list []string) (string, error) {
	var names []string
	for name := range strings.SplitSeq(strings.Join(list, "+"), "+") {
		if name = strings.TrimSpace(name); !languageName.MatchString(name) || name == orientations {
			return "", fmt.Errorf("%.60q is not the name of one of Tesseract's languages, such as eng, deu or chi_sim", name)
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		if len(names) > maxLanguages {
			return "", fmt.Errorf("at most %d languages can be read at once", maxLanguages)
		}
	}
	return strings.Join(names, "+"), nil
}

var release = regexp.MustCompile(`^tesseract v?(\d+)\S*`)

// inspect returns Tesseract's name and release. It fails unless that has all of some
// languages, since Tesseract would go on with those that it has.
func inspect(ctx context.Context, env []string, languages string) (engine string, err error) {
	version, err := ask(ctx, env, "--version")
	if errors.Is(err, exec.ErrNotFound) {
		return "", mr.Fatal(errors.New("--ocr needs the program tesseract on every worker's PATH: install it, on Debian or Ubuntu with: apt install tesseract-ocr"))
	} else if err != nil {
		return "", err
	}
	major := 0
	if found := release.FindStringSubmatch(version); found != nil {
		engine = found[0]
		major, _ = strconv.Atoi(found[1])
	}
	if first, _, _ := strings.Cut(version, "\n"); major < oldest {
		return "", mr.Fatal(fmt.Errorf("--ocr needs Tesseract %d or later, and this worker has %.60q: install a newer tesseract-ocr", oldest, first))
	}
	list, err := ask(ctx, env, "--list-langs")
	if err != nil {
		return "", err
	}
	_, list, _ = strings.Cut(list, "\n")
	have := strings.Fields(list)
	have = slices.DeleteFunc(have, func(name string) bool { return name == orientations })
	for name := range strings.SplitSeq(languages, "+") {
		if !slices.Contains(have, name) {
			return "", mr.Fatal(fmt.Errorf("this worker's Tesseract has no language %q, only %q: install it, on Debian or Ubuntu with: apt install %s", name, have, debianPackage(name)))
		}
	}
	return engine, nil
}

func debianPackage(language string) string {
	if name := strings.TrimPrefix(language, "script/"); name[0] < 'a' && name != strings.ToUpper(name) {
		return "tesseract-ocr-script-CODE, where CODE is the script's four letters, such as latn"
	}
	return "tesseract-ocr-" + strings.ToLower(strings.ReplaceAll(language, "_", "-"))
}

func command(env []string, args ...string) proc.Command {
	// Its own threads cost far more than they gain.
	return proc.Command{Args: append([]string{program}, args...), Env: append(slices.Clip(env), "OMP_THREAD_LIMIT=1")}
}

// ask returns what Tesseract prints when run once.
func ask(ctx context.Context, env []string, args ...string) (string, error) {
	p, err := proc.Start(ctx, command(env, args...))
	if err != nil {
		return "", err
	}
	_ = p.Stdin.Close()
	text, err := io.ReadAll(p.Stdout)
	if err = errors.Join(p.Wait(), err); err != nil {
		return "", fmt.Errorf("%s %s: %w", program, args[0], err)
	}
	return string(text), nil
}
