package namespace

import (
	"fmt"
	"strings"
	"testing"

	"example.com/drover/blocks"
	"example.com/drover/blocks/internal/rig"
)

func (c *cluster) manifestBytes() (total int64) {
	for info, err := range c.sites[0].List(c.Context(), blocks.ManifestPrefix) {
		rig.Check(err)
		total += info.Size
	}
	return total
}

// Each commit leaves a folder that stays, beside a parent that the next supersedes.
func TestOldManifestsOfAGrowingFolderGoWhileItsJobRuns(t *testing.T) {
	c := newCluster(t, "a")
	n := c.open()
	f := rig.Must(stage(t.Context(), n, "job", "x"))
	for i := range 200 {
		rig.Check(n.Commit(t.Context(), "job", Put(fmt.Sprintf("/out/%s%03d/a", strings.Repeat("n", 50), i), f, false)))
	}
	state, before := c.state(), c.manifestBytes()
	c.collect()
	if after := c.manifestBytes(); before < minWaste || after > before/20 {
		t.Errorf("of %d bytes of manifests, %d are left", before, after)
	}
	c.expect(state)
}
