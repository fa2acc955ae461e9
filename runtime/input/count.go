package input

import (
	"context"
	"math"
	"strings"

	"example.com/drover/blocks/files"
)

// A Count is the least number of splits that a cut makes of some files, going
// by their sizes alone. It stays 0 for a cut that does not go by bytes.
type Count struct {
	Cut
	Bytes  int64
	splits float64 // a file that shares a split is a fraction of one
}

// Add counts one more file.
func (c *Count) Add(f files.File) {
	if c.Read.Documents != nil || c.Read.Sample || c.Read.LinesPerSplit > 0 || c.Read.SkipUnderscore && strings.Contains("/"+f.Name, "/_") {
		return
	}
	c.Bytes += min(f.Size, math.MaxInt64-c.Bytes)
	switch share := float64(f.Size) / float64(max(c.Size, 1)); {
	case namedCompressed(f) && !c.Read.Binary:
		c.splits += min(expansion*share, 1)
	case share > 1:
		c.splits += math.Ceil(share)
	default:
		c.splits += share
	}
}

// Splits returns the count so far.
func (c *Count) Splits() int64 { return int64(min(c.splits, 1<<62)) }

// Count counts the splits of a listing without making them.
func (l *Listing) Count(ctx context.Context, a *files.Access, c Cut) (Count, error) {
	count := Count{Cut: c}
	err := l.Choose(ctx, a, c.Read).eachFile(func(whole Piece) error {
		count.Add(whole.File)
		return nil
	})
	return count, err
}
