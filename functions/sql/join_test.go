package sql

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
)

// runJoin returns the header, which every part must have, and the sorted rows.
func runJoin(job mrtest.Job, on, kind string, lefts, rights []string) (string, error) {
	for side, texts := range [][]string{lefts, rights} {
		for i, text := range texts {
			job.Inputs = append(job.Inputs, mrtest.File{Name: fmt.Sprint([]string{"left", "right"}[side], i), Data: text, Input: side})
		}
	}
	job.Options = mr.Options{"on": strings.Split(on, ","), "type": {kind}}
	result, err := mrtest.Run(Join, job)
	if err != nil {
		return "", err
	}
	header, _, _ := strings.Cut(result.Parts[0], "\n")
	var rows []string
	for _, part := range result.Parts {
		body, ok := strings.CutPrefix(part, header+"\n")
		if !ok {
			return "", fmt.Errorf("a part begins otherwise: %q", part)
		}
		rows = slices.AppendSeq(rows, strings.Lines(body))
	}
	slices.Sort(rows)
	return header + "\n" + strings.Join(rows, ""), nil
}

func TestJoinInSmallSplits(t *testing.T) {
	people, pets := []string{"name,id\nAnn,7\nBo,007\nCy,\n"}, []string{"ID;Name\n7;Rex\n7;a,b\n8;=Tom\n;Stray\n"}
	for _, c := range []struct {
		name, on, kind string
		left, right    []string
		want           string // the output, or part of the error
	}{
		{"inner", "id", "inner", people, pets, "id,name,Name_right\n7,Ann,\"a,b\"\n7,Ann,Rex\n"},
		{"left", "id", "left", people, pets, "id,name,Name_right\n,Cy,\n007,Bo,\n7,Ann,\"a,b\"\n7,Ann,Rex\n"},
		{"full", "id", "full", people, pets, "id,name,Name_right\n,,Stray\n,Cy,\n007,Bo,\n7,Ann,\"a,b\"\n7,Ann,Rex\n8,,'=Tom\n"},
		{"other names", "a=x,b", "inner", []string{"a,b,x\n1,2,3\n12,,4\n"}, []string{"b,x,a\n2,1,5\n,12,6\n"}, "a,b,x,a_right\n1,2,3,5\n"},
		{"line breaks", "k", "inner", []string{"k,v\n1,\"x\ny\"\n"}, []string{"k,w\n\"2\n1\",b\n1,a\n"}, "k,v,w\n1,\"x\ny\",a\n"},
		{"files differ", "k", "left", []string{"k,a\n1,x\n", "\uFEFFB,A,K\ny,z,2\n"}, []string{""}, "k,a,B\n1,x,\n2,z,y\n"},
		{"json", "k", "inner", []string{"{\"k\":1,\"t\":2}\n{\"k\":2,\"T\":3,\"t\":4,\"o\":{\"a\":1}}\n"}, []string{"k\n1\n2\n"}, "k,t,T,o\n1,2,,\n2,4,3,\"{\"\"a\"\":1}\"\n"},
		{"repeated names", "k", "inner", []string{"k,v,v,,v_right\n1,a,b,c,d\n"}, []string{"k,v\n1,e\n"}, "k,v,v_2,column_4,v_right,v_right_2\n1,a,b,c,d,e\n"},
		{"thousands points", "k", "inner", []string{"k;n\n1;-4.000\n1;2,5\n"}, []string{"k,m\n1,4.000\n"}, "k,n,m\n1,\"2,5\",4.000\n1,-4000,4.000\n"},
		{"ambiguous points", "k", "inner", []string{"k;n\n1;4.000\n"}, []string{"k\n1\n"}, `left0 line 2: n: "4.000" may have a decimal or a thousands`},
		{"unknown column", "name", "inner", people, []string{"id,nme\n1,2\n"}, `right0: no column "name"; the nearest is "nme"`},
		{"ragged", "id", "inner", people, []string{"id,x\n1,2\n3\n"}, "right0 line 3: the row has 1 cell"},
		{"one input", "id", "inner", people, nil, "takes two inputs"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			for _, size := range []int{0, 1, 6, 11} {
				for _, reducers := range []int{0, 2} {
					got, err := runJoin(mrtest.Job{SplitSize: size, Reducers: reducers}, c.on, c.kind, c.left, c.right)
					if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && got != c.want {
						t.Fatalf("splits of %d, %d reducers: got %q, %v", size, reducers, got, err)
					}
				}
			}
		})
	}
}

func TestJoinEqualsNestedLoops(t *testing.T) {
	for seed := range uint64(24) {
		r := rand.New(rand.NewPCG(seed, 0))
		kind, distinct := []string{"inner", "left", "full"}[seed%3], 1+r.IntN(1<<r.IntN(8))
		texts, keys := [2]string{"k,l\n", "k,r\n"}, [2][]string{}
		for side := range keys {
			for i := range r.IntN(1 << r.IntN(9)) {
				key := strings.TrimPrefix(fmt.Sprint(r.IntN(distinct+1)), "0")
				texts[side], keys[side] = texts[side]+fmt.Sprintf("%s,r%060d\n", key, i), append(keys[side], key)
			}
		}
		var rows []string
		for i, key := range keys[0] {
			for j, other := range keys[1] {
				if key == other && key != "" {
					rows = append(rows, fmt.Sprintf("%s,r%060d,r%060d\n", key, i, j))
				}
			}
			if kind != "inner" && (key == "" || !slices.Contains(keys[1], key)) {
				rows = append(rows, fmt.Sprintf("%s,r%060d,\n", key, i))
			}
		}
		for j, key := range keys[1] {
			if kind == "full" && (key == "" || !slices.Contains(keys[0], key)) {
				rows = append(rows, fmt.Sprintf("%s,,r%060d\n", key, j))
			}
		}
		slices.Sort(rows)
		for _, reducers := range []int{0, 1 + r.IntN(3)} {
			// So little memory makes the commoner keys spill.
			job := mrtest.Job{SplitSize: 500 + r.IntN(9000), Reducers: reducers, Memory: 16 << 10}
			if got, err := runJoin(job, "k", kind, texts[:1], texts[1:]); err != nil || got != "k,l,r\n"+strings.Join(rows, "") {
				t.Fatalf("seed %d, %d reducers: got %d lines, want %d: %v", seed, reducers, strings.Count(got, "\n"), len(rows)+1, err)
			}
		}
	}
}
