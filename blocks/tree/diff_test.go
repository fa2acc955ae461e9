package tree

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/drover/blocks/internal/rig"
)

func changedNames(t *testing.T, f *Forest, old, now Entry) (names []string) {
	for e, err := range f.Changed(t.Context(), old, now) {
		rig.Check(err)
		names = append(names, e.Name())
	}
	return names
}

// Folders grow to several nodes and shrink again, and every version is compared with every other.
func TestChangedMatchesAComparisonOfLists(t *testing.T) {
	ctx := t.Context()
	for seed := range uint64(3) {
		r := rand.New(rand.NewPCG(seed, 1))
		e, _ := begin()
		roots, lists := []Entry{}, []map[string]Entry{}
		for range 8 {
			from, span, removes := r.IntN(3000), 1+r.IntN([]int{3, 3000}[r.IntN(2)]), r.IntN(3) == 0
			for range span {
				p, entry := fmt.Sprintf("/%05d", from+r.IntN(span)), file(1)
				entry.File.Sum[0] = byte(r.IntN(2))
				if _, err := e.forest.lookup(ctx, e.root, p, func(Link) {}); removes && err == nil {
					rig.Check(e.Delete(ctx, p))
				} else if !removes {
					rig.Check(e.Set(ctx, p, entry))
				}
			}
			root, list := rig.Must(e.Save(ctx)), map[string]Entry{}
			for entry, err := range e.forest.List(ctx, root, "") {
				rig.Check(err)
				list[entry.Name()] = entry
			}
			roots, lists = append(roots, root), append(lists, list)
		}
		for i := range roots {
			for k := range roots {
				var want []string
				for name, entry := range lists[k] {
					if old, ok := lists[i][name]; !ok || old.File.Sum != entry.File.Sum {
						want = append(want, name)
					}
				}
				if got := changedNames(t, e.forest, roots[i], roots[k]); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
					t.Fatalf("seed %d, from version %d to %d: %d names, want %d", seed, i, k, len(got), len(want))
				}
			}
		}
	}
}

func TestChangedLoadsOnlyWhatDiffers(t *testing.T) {
	ctx := t.Context()
	e, _ := begin()
	for i := range 20_000 {
		rig.Check(e.Set(ctx, fmt.Sprintf("/%06d", 2*i), file(1)))
	}
	old := rig.Must(e.Save(ctx))
	rig.Check(e.Set(ctx, "/020001", file(1)))
	now, fresh := rig.Must(e.Save(ctx)), NewForest(e.forest.stores)
	if got := changedNames(t, fresh, old, now); !slices.Equal(got, []string{"020001"}) || len(fresh.nodes) > 5 {
		t.Errorf("%v, from %d nodes", got, len(fresh.nodes))
	}
}
