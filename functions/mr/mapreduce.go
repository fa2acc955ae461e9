package mr

// MapReduce describes the classic plan: map each line, shuffle, and reduce each
// group. Its Plan method suits [Function.Plan].
type MapReduce struct {
	// Map is called as [Task.Lines] calls its argument.
	Map func(t *Task, line []byte) error

	// Fold or Combine, both optional, shrinks Map's output before the shuffle.
	Fold    *Fold
	Combine func(*Task, *Group) error

	// Reduce emits the job's output. Without it, Map does.
	Reduce func(*Task, *Group) error

	// Group and Partition are those of [Stage].
	Group     func(key []byte) []byte
	Partition func(key []byte, n int) int

	// Ordered partitions by ranges of keys, as [ByRange] does.
	Ordered bool

	// Pure, Format and Columns are those of [Plan].
	Pure    bool
	Format  Format
	Columns []string
}

// Plan lays out the stages "map" and "reduce".
func (m MapReduce) Plan(Setup) (*Plan, error) {
	stages := []Stage{{
		Name: "map", Read: &Read{},
		Run: func(t *Task) error {
			return t.Lines(func(line []byte) error { return m.Map(t, line) })
		},
		Fold: m.Fold, Combine: EachGroup(m.Combine), Group: m.Group, Partition: m.Partition,
	}}
	if m.Reduce != nil {
		if m.Ordered {
			stages = ByRange(stages[0])
		}
		stages = append(stages, Stage{Name: "reduce", From: []string{"map"}, Run: EachGroup(m.Reduce)})
	}
	return &Plan{Stages: stages, Pure: m.Pure, Format: m.Format, Columns: m.Columns}, nil
}

// EachGroup makes a stage's Run or Combine that calls fn for each group. It
// returns nil for nil.
func EachGroup(fn func(*Task, *Group) error) func(*Task) error {
	if fn == nil {
		return nil
	}
	return func(t *Task) error {
		return t.Groups(func(g *Group) error { return fn(t, g) })
	}
}

// WriteSum is a reduce that emits the group's key and sum.
func WriteSum(t *Task, g *Group) error {
	t.EmitInt(g.Key, g.Sum())
	return nil
}
