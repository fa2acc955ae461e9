package files_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/infra/testenv/places"
)

// Whatever has been asked before, a memo answers as the bucket does.
func TestAMemoAnswersAsTheBucket(t *testing.T) {
	p := places.New(t, files.S3, 1)
	p.Write(map[string]string{"a": "1", "ab": "22", "b/c": "", "b/cd/e": "333", "b/d": "4", "bc/f": "5", "flat/x": "6", "flat/xy": "7"})
	names := []string{"", "a", "ab", "b", "b/c", "b/cd", "b/cd/e", "b/z", "bc", "flat", "flat/x", "z", "a*", "b*", "b/c*", "*/x*", "**/e"}
	ask := func(ctx context.Context, how int, name string) (answer string) {
		at, view := p.Root.Join(name), p.View()
		note := func(f files.File) error {
			answer += fmt.Sprintln(f.Name, f.Folder, f.Size, f.Version)
			return nil
		}
		var err error
		switch how {
		case 0:
			f, kind, statErr := view.Stat(ctx, at)
			answer, err = fmt.Sprint(kind, f.Size, f.Version), statErr
		case 1, 2:
			err = view.Walk(ctx, at, files.Visitor{File: note, Folder: note, Shallow: how == 1})
		default:
			_, err = view.Select(ctx, at, files.Visitor{File: note})
		}
		return fmt.Sprint(answer, err)
	}
	plain := map[string]string{}
	random := rand.New(rand.NewPCG(1, 2))
	for range 12 {
		ctx := files.WithMemo(t.Context(), new(files.Memo))
		for range 25 {
			how, name := random.IntN(4), names[random.IntN(len(names))]
			key := fmt.Sprint(how, name)
			if plain[key] == "" {
				plain[key] = ask(t.Context(), how, name)
			}
			if got := ask(ctx, how, name); got != plain[key] {
				t.Fatalf("question %d about %q:\n%s\nwant\n%s", how, name, got, plain[key])
			}
		}
	}
}
