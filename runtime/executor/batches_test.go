package executor_test

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
	"example.com/drover/runtime/executor"
)

func sending(fn func(*mr.Task)) mr.Stage {
	s := doing(fn)
	s.Sends = true
	return s
}

// copyBatches overlooks errors, which the executor must not.
var copyBatches = doing(func(t *mr.Task) {
	batches := t.Batches("earlier")
	for batch, ok := batches.Next(); ok; batch, ok = batches.Next() {
		_, _ = fmt.Fprintf(t, "%s;", batch)
	}
})

const goldenBatches = "\x81" + "\x02\x00\x00\x00ab\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" + "\x0c\x00\x00\x00twelve bytes" +
	"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"

func TestGoldenBatches(t *testing.T) {
	want := [][]byte{[]byte("ab"), []byte("twelve bytes"), {}}
	runs := emitted(t, sending(func(t *mr.Task) {
		for _, batch := range want {
			t.Send(2, batch)
			t.Send(0, batch)
		}
	}), 3, 0)
	if len(runs) != 2 || string(runs[0]) != goldenBatches || string(runs[2]) != goldenBatches {
		t.Fatalf("wrote %v", runs)
	}
	h := host{in: [][]byte{nil, runs[0], nil, nil, runs[2]}}
	if err := h.run(t.Context(), t, copyBatches, 0, 0); err != nil || h.text.String() != strings.Repeat("ab;twelve bytes;;", 2) {
		t.Errorf("read %q, %v", h.text.String(), err)
	}
	if got, err := executor.AppendBatches(nil, runs[0]); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("split into %q, %v", got, err)
	}
}

type sent struct {
	partition int
	batch     []byte
}

func randomBatches(r *rand.Rand, partitions int) (all []sent) {
	longest := 1 << r.IntN(21)
	for size := 0; size < 2<<20 && r.IntN(150) > 0; {
		batch := make([]byte, r.IntN(1+longest>>r.IntN(8)))
		_, _ = rand.NewChaCha8([32]byte{byte(r.Int()), byte(r.Int())}).Read(batch)
		all, size = append(all, sent{r.IntN(partitions), batch}), size+len(batch)
	}
	return all
}

// churn reserves or releases some of the budget, now and then.
func churn(r *rand.Rand, t *mr.Task, oneIn int) {
	switch r.IntN(2 * oneIn) {
	case 0:
		t.Reserve(r.Int64N(t.Memory))
	case 1:
		t.Release(r.Int64N(t.Memory))
	}
}

func TestBatchesEqualANaiveRunner(t *testing.T) {
	describe := func(batch []byte) string { return fmt.Sprintln(len(batch), crc32.ChecksumIEEE(batch)) }
	for seed := range uint64(120) {
		r := rand.New(rand.NewPCG(seed, 2))
		makers, partitions := make([][]sent, 1+r.IntN(4)), 1+r.IntN(5)
		want := make([]string, partitions)
		for i := range makers {
			makers[i] = randomBatches(r, partitions)
			for _, s := range makers[i] {
				want[s.partition] += describe(s.batch)
			}
		}
		plan := &mr.Plan{Stages: []mr.Stage{
			{Name: "send", Read: &mr.Read{}, Sends: true, Run: func(t *mr.Task) error {
				for _, s := range makers[t.Index] {
					churn(r, t, 10)
					t.Send(s.partition, s.batch)
				}
				return nil
			}},
			{Name: "read", From: []string{"send"}, Run: func(t *mr.Task) error {
				t.Batches("send").Next() // one that is abandoned
				first, second := t.Batches("send"), t.Batches("send")
				for batch, ok := first.Next(); ok; batch, ok = first.Next() {
					if again, _ := second.Next(); !bytes.Equal(batch, again) {
						return fmt.Errorf("two readers differ")
					}
					if at := reflect.ValueOf(batch).Pointer(); at%16 != 0 || cap(batch)-len(batch) < 64 {
						return fmt.Errorf("a batch at %#x has %d bytes to spare", at, cap(batch)-len(batch))
					}
					_, _ = t.Write([]byte(describe(batch)))
					clear(batch[:cap(batch)])
				}
				return first.Err()
			}},
		}}
		got, err := mrtest.Run(&mr.Function{Plan: func(mr.Setup) (*mr.Plan, error) { return plan, nil }}, mrtest.Job{
			Inputs: mrtest.Text(slices.Repeat([]string{"a"}, len(makers))...), Reducers: partitions, Memory: 1 << (10 + r.IntN(17)),
		})
		if err != nil || !slices.Equal(got.Parts, want) {
			t.Fatalf("seed %d: the batches differ: %v", seed, err)
		}
	}
}

func TestRunsAreTheSameWhateverIsReserved(t *testing.T) {
	batches := randomBatches(rand.New(rand.NewPCG(3, 3)), 4)
	var r *rand.Rand
	send := sending(func(t *mr.Task) {
		for _, s := range slices.Repeat(batches, 5) {
			churn(r, t, 10)
			t.Send(s.partition, s.batch)
		}
	})
	emit := doing(func(t *mr.Task) {
		for i := range 20_000 {
			churn(r, t, 300)
			t.EmitInt(fmt.Appendf(nil, "%*d", i%30, i*i%1001), 1)
		}
	})
	fold, combine := emit, emit
	fold.Fold = mr.Sum
	combine.Combine = mr.EachGroup(func(t *mr.Task, g *mr.Group) error {
		for value := range g.Values() {
			churn(r, t, 300)
			t.Emit(g.Key, value)
		}
		return nil
	})
	for name, stage := range map[string]mr.Stage{"send": send, "emit": emit, "fold": fold, "combine": combine} {
		var want map[int][]byte
		for seed, memory := range []int64{1 << 30, 16 << 10, 100_000, 1 << 20, 4 << 20} {
			r = rand.New(rand.NewPCG(uint64(seed), 4))
			if got := emitted(t, stage, 4, memory); want == nil {
				want = got
			} else if len(got) != 4 || !reflect.DeepEqual(got, want) {
				t.Errorf("%s: the runs differ with %d bytes of memory", name, memory)
			}
		}
	}
}

func TestReservationsAddUp(t *testing.T) {
	var got []bool
	reserve := func(t *mr.Task) {
		got = []bool{t.Reserve(1 << 62), t.Reserve(10 << 20), t.Reserve(1 << 20), t.Reserve(1)}
		t.Release(1 << 20)
		got = append(got, t.Reserve(1<<20+1), t.Reserve(1<<20))
		t.Release(1 << 40) // more than it has
		got = append(got, t.Reserve(11<<20+1), t.Reserve(11<<20))
	}
	for partitions, stage := range []mr.Stage{doing(reserve), doing(reserve), sending(reserve)} {
		if emitted(t, stage, partitions, 16<<20); !slices.Equal(got, []bool{false, true, true, false, false, true, false, true}) {
			t.Errorf("sink %d answered %v", partitions, got)
		}
	}
}

func TestBatchesCostNoAllocations(t *testing.T) {
	const n = 20_000
	var allocations float64
	batch := make([]byte, 100)
	run := emitted(t, sending(func(t *mr.Task) {
		allocations = testing.AllocsPerRun(1, func() {
			for i := range n {
				t.Reserve(1000)
				t.Send(i%2, batch)
				t.Release(1000)
			}
		})
	}), 2, 1<<20)[1]
	h := host{in: [][]byte{run}}
	err := h.run(t.Context(), t, doing(func(t *mr.Task) {
		allocations += testing.AllocsPerRun(1, func() {
			batches := t.Batches("earlier")
			for _, ok := batches.Next(); ok; _, ok = batches.Next() {
			}
		})
	}), 0, 0)
	if err != nil || allocations > n/50 {
		t.Errorf("%v allocations, %v", allocations, err)
	}
}

func TestRunsOfBatchesAreOpenedAhead(t *testing.T) {
	h := host{in: slices.Repeat([][]byte{[]byte(goldenBatches)}, 100)}
	if err := h.run(t.Context(), t, copyBatches, 0, 0); err != nil || h.mostOpen != 32 || h.mostReading != 1 {
		t.Errorf("%d runs were open and %d being read: %v", h.mostOpen, h.mostReading, err)
	}
}

func TestMisusedAndDamagedBatches(t *testing.T) {
	for want, c := range map[string]struct {
		stage      mr.Stage
		partitions int
		in         string
	}{
		"only a stage with Sends":  {doing(func(t *mr.Task) { t.Send(0, nil) }), 1, ""},
		"and not a plan's last":    {sending(func(t *mr.Task) { t.Send(0, nil) }), 0, ""},
		"use Send":                 {sending(func(t *mr.Task) { t.EmitInt(nil, 1) }), 1, ""},
		"partition -1 of 2":        {sending(func(t *mr.Task) { t.Send(-1, nil) }), 2, ""},
		"neither its From nor its": {doing(func(t *mr.Task) { t.Batches("other").Next() }), 0, ""},
		"only Batches can read":    {copyRecords, 0, goldenBatches},
		"Batches cannot read":      {copyBatches, 0, goldenRun},
		"damaged":                  {copyBatches, 0, goldenBatches[:20]},
		"is damaged":               {copyBatches, 0, goldenBatches[:30]},
	} {
		h := host{in: [][]byte{[]byte(c.in)}}
		if err := h.run(t.Context(), t, c.stage, c.partitions, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzBatches(f *testing.F) {
	f.Add([]byte(goldenBatches))
	f.Fuzz(func(t *testing.T, run []byte) {
		h := host{in: [][]byte{run}}
		err := h.run(t.Context(), t, copyBatches, 0, 0)
		batches, wantErr := executor.AppendBatches(nil, run)
		if want := bytes.Join(append(batches, nil), []byte(";")); fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && h.text.String() != string(want) {
			t.Fatalf("streamed %q, %v; split %q, %v", h.text.String(), err, want, wantErr)
		}
	})
}

type nullHost struct{ host }

func (*nullHost) WriteRun(int, []byte) error { return nil }

func BenchmarkBatches(b *testing.B) {
	const total = 64 << 20
	for _, size := range []int{100, 16 << 10, 4 << 20} {
		batch := make([]byte, size)
		send := sending(func(t *mr.Task) {
			for i := range total / size {
				t.Send(i%t.Partitions, batch)
			}
		})
		read := doing(func(t *mr.Task) {
			batches := t.Batches("earlier")
			for _, ok := batches.Next(); ok; _, ok = batches.Next() {
			}
		})
		h := &host{out: map[int][]byte{}}
		run := func(b *testing.B, stage mr.Stage, partitions int, h executor.Host) {
			fn := &mr.Function{Plan: func(mr.Setup) (*mr.Plan, error) { return &mr.Plan{Stages: []mr.Stage{stage}}, nil }}
			a := executor.Work{Info: mr.Info{Partitions: partitions}, Runs: map[string]int{"earlier": 1}}
			if _, err := executor.Run(b.Context(), fn, a, h); err != nil {
				b.Fatal(err)
			}
		}
		run(b, send, 1, h)
		h.in = [][]byte{h.out[0]}
		for name, stage := range map[string]mr.Stage{"send": send, "read": read} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				b.SetBytes(total)
				b.ReportAllocs()
				for b.Loop() {
					run(b, stage, 16, &nullHost{host{in: h.in}})
				}
			})
		}
	}
}
