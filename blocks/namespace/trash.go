package namespace

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"example.com/drover/blocks/tree"
)

// Trash holds a bin for each commit that removed something, in which each
// file has the path that it had. Bins sort by age.
const Trash = "/.trash"

// TrashLife is how long a bin is kept.
const TrashLife = 24 * time.Hour

const binTime = "20060102T150405Z"

func binName(now time.Time, sequence uint64) string {
	return fmt.Sprintf("%s/%s-%010d", Trash, now.UTC().Format(binTime), sequence)
}

// Removed returns when a bin was filled, or the zero time if it is no bin.
func Removed(bin tree.Entry) time.Time {
	stamp, _, _ := strings.Cut(bin.Name(), "-")
	when, _ := time.Parse(binTime, stamp)
	return when
}

// pruneTrash removes the folders of a bin that a restore has left empty.
func (t *transaction) pruneTrash(ctx context.Context, dir string) error {
	for ; tree.Within(dir, Trash); dir = path.Dir(dir) {
		e, err := t.Stat(ctx, dir)
		if err != nil || e.Folder.Length > 0 {
			return err
		}
		if err := t.Delete(ctx, dir); err != nil {
			return err
		}
	}
	return nil
}
