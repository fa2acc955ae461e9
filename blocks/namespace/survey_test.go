package namespace

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/internal/rig"
)

// maintained returns a namespace that Maintain looks after, and a function that waits until it knows of some damage.
func (c *cluster) maintained(u Upkeep) (*Namespace, func(want string)) {
	n := c.open()
	ctx, stop := context.WithCancel(c.Context())
	var wg sync.WaitGroup
	wg.Go(func() { n.Maintain(ctx, u) })
	c.Cleanup(func() { stop(); wg.Wait() })
	return n, func(want string) {
		c.Helper()
		for deadline := time.Now().Add(time.Minute); n.Survey() == nil || fmt.Sprint(n.Survey().Named) != want; time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				c.Fatalf("the survey is %+v, want %s", n.Survey(), want)
			}
		}
	}
}

func TestSurveyNamesDamageBeforeARepairIsDue(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "abc")
	c.put("/d/f", text('f', 1))
	n, knows := c.maintained(Upkeep{RepairAfter: time.Hour})
	knows("[]")
	holder := c.store(0)
	holder.Kill()
	knows("[{dfs:///d/f under-replicated 2 3}]")
	snapshot := rig.Must(n.Snapshot(t.Context()))
	for _, p := range []string{"/", "/d", "/d/f"} {
		if replicas, state := n.Survey().Of(rig.Must(snapshot.Stat(t.Context(), p))); state != UnderReplicated || p == "/d/f" && replicas != 2 {
			t.Errorf("%s has %d replicas, and is %q", p, replicas, state)
		}
	}
	holder.Inject(nil)
	knows("[]")
}

func TestSurveyKeepsALostFileUntilItIsRemoved(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*rig.Store, string){
		"missing": func(s *rig.Store, key string) { s.Set(key, nil) },
		"corrupt": func(s *rig.Store, key string) { s.Flip(key, 20) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, "abc")
			c.put("/f", text('f', 1))
			n, knows := c.maintained(Upkeep{RepairAfter: 20 * time.Millisecond})
			knows("[]")
			key := c.store(0).Keys(blocks.DataPrefix)[0]
			rig.Check(n.exclusively(t.Context(), func(context.Context, func() error) error { // or a repair might come between
				for i := range c.sites {
					spoil(c.store(i), key)
				}
				return nil
			}))
			rig.Must(n.Tend(t.Context(), Checkup{Verify: true}))
			const lost = "[{dfs:///f lost 0 3}]"
			knows(lost)

			// A look at the stores' listings alone must not clear it.
			c.put("/g", text('g', 1))
			rig.Must(n.Tend(t.Context(), Checkup{}))
			rig.Check(n.takeSurvey(t.Context(), rig.Must(n.head(t.Context()))))
			if s := n.Survey(); !slices.Equal(s.Named, []Damage{{"dfs:///f", Lost, 0, 3}}) || s.Lost != 1 {
				t.Errorf("the survey is %+v, want %s", s, lost)
			}
			rig.Check(c.commit(Remove("/f")))
			knows("[]")
		})
	}
}
