package mr_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
)

// show runs a plan, and prints its output or its error.
func show(plan func(mr.Setup) (*mr.Plan, error), job mrtest.Job) *mrtest.Result {
	result, err := mrtest.Run(&mr.Function{Plan: plan}, job)
	if err != nil {
		fmt.Println(err)
		return result
	}
	fmt.Print(result.Output())
	return result
}

func Example() {
	wordCount := mr.MapReduce{
		Map: func(t *mr.Task, line []byte) error {
			for word := range mr.Words(line) {
				t.EmitInt(word, 1)
			}
			return nil
		},
		Fold:   mr.Sum,
		Reduce: mr.WriteSum,
	}
	show(wordCount.Plan, mrtest.Job{Inputs: mrtest.Text("to be or\nnot to be\n")})
	// Output:
	// be	2
	// not	1
	// or	1
	// to	2
}

func ExampleBad() {
	total := mr.MapReduce{
		Map: func(t *mr.Task, line []byte) error {
			n, err := strconv.ParseInt(string(line), 10, 64)
			if err != nil {
				return mr.Bad("%q is not a number", line)
			}
			t.EmitInt([]byte("total"), n)
			return nil
		},
		Reduce: mr.WriteSum,
	}
	job := mrtest.Job{Inputs: mrtest.Text("1\nx\n3\n")}
	show(total.Plan, job)
	job.MaxRejects = 1
	fmt.Println("rejected:", show(total.Plan, job).Rejects[0].Record)
	// Output:
	// 1.txt line 2: "x" is not a number
	// total	4
	// rejected: x
}

// A task loads a shipped file once, before it reads its lines.
func ExampleTask_Lines() {
	dropStopWords := func(t *mr.Task) error {
		list, err := os.ReadFile(filepath.Join(t.Dir, "stop.txt"))
		if err != nil {
			return mr.Fatal(err)
		}
		stop := map[string]bool{}
		for word := range mr.Words(list) {
			stop[string(word)] = true
		}
		return t.Lines(func(line []byte) error {
			if stop[string(line)] {
				t.Count("stop_words", 1)
			} else {
				t.Emit(line, nil)
			}
			return nil
		})
	}
	result := show(func(mr.Setup) (*mr.Plan, error) {
		return &mr.Plan{Stages: []mr.Stage{{Name: "filter", Read: &mr.Read{}, Run: dropStopWords}}}, nil
	}, mrtest.Job{Inputs: mrtest.Text("the\ndrover\nof\nsheep\n"), Files: map[string]string{"stop.txt": "the of"}})
	fmt.Println(result.Counters["stop_words"])
	// Output:
	// drover
	// sheep
	// 2
}

// The fold keeps the last word in byte order, for each first letter.
func ExampleFold() {
	later := func(acc, value []byte) []byte {
		if bytes.Compare(value, acc) > 0 {
			return value
		}
		return acc
	}
	show(mr.MapReduce{
		Map: func(t *mr.Task, line []byte) error {
			for word := range mr.Words(line) {
				t.Emit(word[:1], word)
			}
			return nil
		},
		Fold: &mr.Fold{Merge: later},
		Reduce: func(t *mr.Task, g *mr.Group) error {
			var last []byte
			for word := range g.Values() {
				last = append(last[:0], later(last, word)...)
			}
			t.Emit(g.Key, last)
			return nil
		},
	}.Plan, mrtest.Job{Inputs: mrtest.Text("ram ewe rook", "elk roe")})
	// Output:
	// e	ewe
	// r	rook
}

// Each round halves the numbers that are even, until none is.
func ExampleLoop() {
	read := func(t *mr.Task) error {
		return t.Lines(func(line []byte) error {
			n, err := strconv.ParseInt(string(line), 10, 64)
			t.EmitInt(line, n)
			return err
		})
	}
	halve := func(t *mr.Task, g *mr.Group) error {
		n := g.Sum()
		if n%2 == 0 {
			n /= 2
			t.Count("changed", 1)
		}
		t.EmitInt(g.Key, n)
		return nil
	}
	result := show(func(mr.Setup) (*mr.Plan, error) {
		return &mr.Plan{
			Stages: []mr.Stage{
				{Name: "read", Read: &mr.Read{}, Run: read},
				{Name: "halve", From: []string{"read"}, Run: mr.EachGroup(halve)},
				{Name: "write", From: []string{"halve"}, Run: mr.EachGroup(mr.WriteSum)},
			},
			Loop: &mr.Loop{Stage: "halve", MaxRounds: 64, Counter: "changed"},
		}, nil
	}, mrtest.Job{Inputs: mrtest.Text("40\n7\n")})
	fmt.Println(result.Rounds, "rounds")
	// Output:
	// 40	5
	// 7	7
	// 4 rounds
}
